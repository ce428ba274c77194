import itertools
import json
import zipfile
from pathlib import Path
from statistics import fmean

import pytest
from helpers import fenced, read_lines, write_lines
from hypothesis import given
from hypothesis import strategies as st
from tools import LINEAR, SORTING, bigo_row, load, types_of

from upsolve.cli.compat.bigobench.generate import filtered_pass
from upsolve.cli.compat.bigobench.profile import as_label
from upsolve.data.complexity import parse_class

PREDICTIONS = Path("out/eval_results/complexity_prediction/time_at_2-set.jsonl")
SCORES = "out/postprocessed_results.json"


@pytest.fixture
def data(tmp_path):
    rows = bigo_row("1_1", "O(n)"), bigo_row("1_2", "O(nlogn)", SORTING), bigo_row("2_1", "O(n)")
    return write_lines(tmp_path / "set.jsonl", rows)


@pytest.fixture
def ask(upsolve, server, data):
    def call(tasks, *more):
        return upsolve(
            *("compat", "bigobench", "--host", f"127.0.0.1:{server.server_port}", "--model", "m"),
            *("--task.data_file_path", data, "--task.tasks_str", tasks, "--dump_dir", "out", *more),
        )

    return call


@pytest.fixture
def post(upsolve, data):
    def call(step, *more):
        rest = "--test_set_file_path", data, "--time_or_space", "time", "--dump_dir", "out"
        ran = upsolve("compat", step, *more, *rest)
        assert ran.status == 0, ran.err
        return {name.split("/", 1)[1]: score for name, score in load(SCORES).items()}

    return call


def test_prediction_from_asking_to_the_official_scores(ask, post, server):
    server.reply_with("It is O(n log n).")
    sampling = "--task.use_sampling", "On", "--task.temperature", "0.8", "--task.top_p", "0.95"
    ran = ask("complexity_prediction/time_at_2", *sampling, "--max_tokens", "99", "--seed", "1")
    assert ran.status == 0, ran.err
    assert "--seed has no effect" in ran.err
    body = server.requests[0].body
    assert (body["temperature"], body["top_p"], body["max_tokens"]) == (0.8, 0.95, 99)
    lines = read_lines(PREDICTIONS)
    assert [entry["solution_id"] for entry in lines[3:5]] == ["1_1_3", "1_2_0"]
    line = lines[4]
    texts = "problem_name", "problem_id", "solution_id", "inputs_example", "dataclass_code"
    assert types_of(line) == {
        **dict.fromkeys((*texts, "infered_complexity", "solution_code"), str),
        "raw": dict,
        "dialog": list,
        "pass_at_1": float,
        "upsolve": dict,
        "time_complexity_synthetic_ground_truth": str,
        "space_complexity_synthetic_ground_truth": type(None),
    }
    assert (line["infered_complexity"], line["pass_at_1"]) == ("o(nlogn)", 100)
    assert [message["source"] for message in line["dialog"]] == ["user", "assistant"]
    assert load("out/eval_params.json")["task"]["use_sampling"] is True
    assert load("out/temp_results.json") == {
        f"task/complexity_prediction/time_at_2/{name}": pytest.approx(100 / 3)
        for name in ("pass_at_1", "pass_at_2", "any_pass")
    }
    names = [f"complexity_prediction/time/{name}_at_1" for name in ("pass", "best", "all")]
    step = "bigobench", "--results_file_path", PREDICTIONS
    assert post(*step) == dict(zip(names, (25, 0, 0), strict=True))
    assert post(*step, "--generate_baseline") == dict(zip(names, (75, 100, 50), strict=True))


def test_generation_and_ranking_through_the_profiling_step(upsolve, ask, post, server):
    server.reply_with(fenced(LINEAR))
    tasks = "complexity_generation/time_tiny_at_1,complexity_ranking/time_tiny_at_1"
    assert ask(tasks, "--light_request_arguments", "true").status == 0
    assert ask(tasks, "--light_request_arguments", "1", "--db", "fresh.db").status == 0
    assert len(server.requests) == 6
    body = server.requests[0].body
    assert body["max_completion_tokens"] == 16384
    assert not {"max_tokens", "temperature", "top_p"} & set(body)
    metrics = load("out/temp_results.json")
    for name in ("pass", "public_pass", "compiles"):
        assert metrics[f"task/complexity_generation/time_tiny_at_1/{name}_at_1"] == 100
    for task in ("generation", "ranking"):
        path = Path(f"out/eval_results/complexity_{task}/time_tiny_at_1-set.jsonl")
        if task == "ranking":  # as the original writes it, so that it has to be profiled
            write_lines(path, ({**line, "upsolve": None} for line in read_lines(path)))
        more = "--results_folder_name_root", task, "--use_distinct_cpus", "True"
        ran = upsolve("compat", "bigobench", "--path_to_jsonl_file", path, *more)
        assert "--use" in ran.err and "has no effect" in ran.err
        (made,) = Path(task).glob("results_datetime_*_id_0.zip")
        with zipfile.ZipFile(made) as archive:
            assert len(archive.namelist()) == 3
            label = json.loads(archive.read("complexity_labels_light.json"))[0]
        assert (label["solution_id"], label["time_complexity_inferred"]) == ("1_1_0", "o(n)")
        assert label["additional_data_from_input"]["pass_at_1"] == 100
        where = made if task == "generation" else task
        scores = post("bigobench", "--results_folder_or_file_path", where, "--at_k", "1")
    expected = {"pass_at_1": 100, "time_at_1": 75, "best_time_at_1": 100, "all_time_at_1": 50}
    assert scores == {
        **{f"complexity_generation/time/{name}": score for name, score in expected.items()},
        **{f"complexity_ranking/time/{name}": score for name, score in expected.items()},
        "complexity_ranking/time/coefficient_ranking_full": 75 * 0.75,
    }


def test_an_unfinished_folder_is_continued_but_never_by_another_model(ask, server):
    server.reply_with("O(n)")
    ask("complexity_prediction/time_at_2")
    begun = read_lines(PREDICTIONS)[:5]
    for line in begun:
        del line["upsolve"]
    PREDICTIONS.unlink()
    PREDICTIONS.with_suffix("").mkdir()
    write_lines(PREDICTIONS.with_suffix("") / "0.jsonl", begun)
    ask("complexity_prediction/time_at_2", "--db", "fresh.db")
    assert (len(server.requests), read_lines(PREDICTIONS)[:5]) == (12 + 7, begun)
    server.reply_with("O(1)")
    ask("complexity_prediction/time_at_2", "--model", "other")
    assert len(server.requests) == 12 + 7 + 12
    assert len(read_lines(f"{PREDICTIONS}.1.bak")) == 12


@pytest.mark.parametrize(
    ("tasks", "said"),
    [
        ("complexity_prediction/tim_at_1", "Did you mean complexity_prediction/time_at_1"),
        ("complexity_ranking/time_at_3", "no task"),
        ("complexity_ranking/time,complexity_ranking/time", "twice"),
        ("complexity_ranking/space", "no space classes"),
        ("", "names no task"),
    ],
)
def test_bad_task_strings_ask_nothing(ask, server, tasks, said):
    ran = ask(tasks)
    assert (ran.status, server.requests) == (2, [])
    assert said in ran.err


@pytest.mark.parametrize(
    "name",
    [
        "1",
        "log n",
        "n log n",
        "n^2",
        "n*m",
        "n log n + m",
        "(n+m) log(n+m)",
        "n*m log m",
        "sqrt(n)",
        "2^n",
        "n log^2 n",
    ],
)
def test_a_label_in_the_originals_spelling_is_the_same_class(name):
    found = parse_class(f"O({name})")
    assert parse_class(as_label(str(found))).same_as(found)


@given(st.lists(st.sampled_from([0, 1, 2]), min_size=4, max_size=6))
def test_the_filtered_score_equals_a_count_of_every_draw(grades):
    def chance(draw):
        public = [grade for grade in draw if grade]
        return fmean(2 in chosen for chosen in itertools.combinations(public, min(2, len(public))))

    samples = [{"public_pass_at_1": grade > 0, "pass_at_1": grade > 1} for grade in grades]
    counted = fmean(map(chance, itertools.combinations(grades, 4)))
    assert filtered_pass(samples, 2, 4) == pytest.approx(counted)
