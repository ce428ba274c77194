"""`run`, `judge`, `check` and `demo`, as a script or a person meets them."""

import shutil

import pytest
from helpers import FIXTURES, RIGHT, WRONG, fenced, read_lines, sum_row, write_lines

from upsolve.data.starter import write_starter
from upsolve.judges.languages.toolchains import locate
from upsolve.store import Store

PACKAGES = FIXTURES / "packages"


@pytest.fixture
def judge(upsolve, sums, tmp_path):
    def call(answers, *more):
        path = write_lines(tmp_path / "answers.jsonl", answers)
        return upsolve("judge", "contest", "--data", sums, "--answers", path, *more)

    return call


def test_judge_keeps_the_order_of_the_answers(judge, tmp_path):
    answers = [
        {"problem": "c", "code": RIGHT, "language": "Python3"},
        {"problem": "a", "reply": fenced(WRONG), "language": "python"},
        {"problem": "c", "code": fenced(RIGHT), "language": "python"},
        {"problem": "a", "reply": "No idea.", "language": "python"},
    ]
    ran = judge(answers, "--results", tmp_path / "out", "--json")
    lines = [
        (line["problem"], line["sample"], line["verdict"]) for line in read_lines(tmp_path / "out")
    ]
    assert lines == [("c", 0, "AC"), ("a", 0, "WA"), ("c", 1, "CE"), ("a", 1, "NOCODE")]
    assert (ran.status, ran.json["problems"], ran.json["scores"]["pass@2"]) == (0, 2, 0.5)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--data", "absent.jsonl"], "absent.jsonl does not exist"),
        (["--data", __file__], "line 1"),
        (["--problems", "a,zz"], "no problem 'zz'"),
        (["--category", "graphs"], "no category"),
        (["--language", "cobol"], "no language called 'cobol'"),
        (["--language", "cpp", "--compiler", "g++-99"], "g++-99 was not found"),
        (["--language", "cpp", "--std", "c++99"], "C++ does not work"),
        (["--python", "/bin/true"], "not a Python"),
        (["--model", "openai:gpt"], "OPENAI_API_KEY"),
        (["--model", "replay:absent"], "does not exist"),
        (["--base-url", "localhost:8000"], "not a URL"),
        (["--samples", "0"], "--samples cannot be 0"),
        (["--time-factor", "nan"], "--time-factor cannot be"),
        (["--sandbox", "jail"], "--sandbox cannot be 'jail'"),
        (["--prompt", "absent.txt"], "absent.txt"),
        (["--results", "/"], "cannot be written"),
        (["--atempts", "2"], "--attempts"),
    ],
)
def test_bad_input_costs_nothing_and_leaves_no_database(play, server, db, more, message):
    ran = play(*more)
    assert (ran.status, ran.out, server.requests, db.exists()) == (2, "", [], False)
    assert message in ran.err


def test_an_answer_to_an_unknown_problem_is_named_by_its_line(judge):
    ran = judge(
        [{"problem": problem, "code": RIGHT, "language": "python"} for problem in ("a", "aa")]
    )
    assert ran.status == 2
    assert "line 2" in ran.err and "Did you mean 'a'?" in ran.err


def test_a_title_with_a_comma_can_be_chosen(play, server, sums):
    write_lines(sums, map(sum_row, ["One, Two", "Three", "Four"]))
    assert play("--problems", "One, Two,Four", "--attempts", 1).json["problems"] == 2


def test_a_prompt_of_ones_own(play, server, tmp_path):
    (tmp_path / "prompt").write_text("Do {{ title }} in {{ language }}.")
    play("--prompt", tmp_path / "prompt", "--limit", 1, "--attempts", 1)
    assert server.requests[0].messages == ["Do Sum a in Python."]
    (tmp_path / "prompt").write_text("{{ tilte }}")
    assert "'tilte' is undefined" in play("--prompt", tmp_path / "prompt").err


def test_the_key_is_used_and_kept_nowhere(play, upsolve, server, db):
    server.respond = lambda request: fenced(f"print(3) # {request.headers['authorization']}")
    ran = play("--api-key", "sk-very-private", "--attempts", 2)
    assert server.requests[0].headers["authorization"] == "Bearer sk-very-private"
    assert "very-private" not in ran.out + ran.err + upsolve("show", 1, "a").out
    assert not any(b"very-private" in file.read_bytes() for file in db.parent.iterdir())


def test_outside_text_stays_text(play, upsolve, server, sums):
    name = "[/bold]\x1b[31m"
    write_lines(sums, [sum_row(name)])
    server.reply_with(fenced("a = [0]; i = 0; print(a[i], '\\x1b[2J')  # [/i] \x1b[2J"))
    outputs = [play("--name", name, "--attempts", 2).err]
    for command in (["list"], ["score"], ["show", 1], ["show", 1, name]):
        outputs.append(upsolve(*command).out)
    assert all("[/bold]\\x1b[31m" in text and "\x1b" not in text for text in outputs)
    assert "a[i]" in outputs[-1] and "Feedback that was sent" in outputs[-1]


def test_score_and_watch_agree_with_the_run(play, upsolve, server):
    server.reply_with(fenced(RIGHT))
    summary = play().json
    assert upsolve("score", "--json").json == upsolve("watch", "m", "--json").json == summary
    assert "no run '7'" in upsolve("score", 7).err


def test_check_passes_our_packages(upsolve, tmp_path):
    ran = upsolve("check", "contest", "--data", PACKAGES, "--results", tmp_path / "out")
    lines = read_lines(tmp_path / "out")
    assert (ran.status, len(lines)) == (0, 15), ran.out
    folders = {"accepted": "AC", "wrong_answer": "WA", "time_limit_exceeded": "TLE"}
    for line in lines:
        assert (
            line["verdict"] == line["expected"] == folders.get(line["solution"].split("/")[0], "RE")
        )


@pytest.fixture
def package(tmp_path):
    copy = shutil.copytree(PACKAGES / "split", tmp_path / "split")
    shutil.rmtree(copy / "submissions" / "time_limit_exceeded")
    return copy


def test_check_fails_on_a_misfiled_solution(upsolve, package):
    shutil.copy(package / "submissions/accepted/halves.py", package / "submissions/wrong_answer")
    ran = upsolve("check", "contest", "--data", package, "--json")
    assert (ran.status, ran.json["disagreements"]) == (1, 1)


def test_a_broken_validator_gives_je_and_no_score(upsolve, package):
    (package / "output_validators/cut/cut.cpp").write_text("int main() { return 1; }")
    shutil.rmtree(package / "submissions" / "run_time_error")
    ran = upsolve("check", "contest", "--data", package, "--json")
    assert (ran.status, ran.json["verdicts"], ran.json["scores"]) == (1, {"JE": 3}, {})


def test_the_reference_model_plays_an_accepted_solution(upsolve, package):
    ran = upsolve("run", "contest", "--data", package, "--model", "reference", "--json")
    assert ran.json["verdicts"] == {"AC": 1}


def test_testlib_is_the_users_to_supply(judge, sums, tmp_path):
    checker = '#include "testlib.h"\nint main() { return VERDICT; }'
    write_lines(sums, [sum_row("a", type="spj", spj_code=checker)])
    answers = [{"problem": "a", "code": WRONG, "language": "python"}]
    assert "--testlib" in judge(answers).err
    (tmp_path / "testlib.h").write_text("#define VERDICT 1")
    assert judge(answers, "--testlib", tmp_path / "testlib.h", "--json").json["verdicts"] == {
        "WA": 1
    }


def test_a_language_from_a_file(judge, tmp_path):
    settings = tmp_path / "toolchains.toml"
    settings.write_text('[sh]\ncompiler = "sh"\nsource = "a.sh"\nrun = "{compiler} {program}/a.sh"')
    answers = [{"problem": "a", "code": "read a b; echo $((a + b))", "language": "sh"}]
    assert judge(answers, "--toolchains", settings, "--json").json["verdicts"] == {"AC": 1}
    settings.write_text('[cpp]\nflag = "-O3"')
    assert "unknown field `flag`" in judge(answers, "--toolchains", settings).err


@pytest.mark.parametrize("language", ["cpp", "python"])
def test_the_demo_earns_the_verdicts_that_it_was_written_for(
    upsolve, shared_cache, db, language, monkeypatch
):
    which = shutil.which
    if language == "python":
        monkeypatch.setattr(shutil, "which", lambda name: None if name == "g++" else which(name))
        locate.cache_clear()
    ran = upsolve("demo", "--json")
    assert ran.status == 0
    assert "scripted" in ran.err and "--model openai:NAME" in ran.err
    scripts = write_starter(shared_cache, language).scripts
    with Store(db) as store:
        for run in store.runs.all():
            marks = [mark for sample in store.samples.of_run(run.id) for mark in sample.verdicts]
            script = read_lines(scripts[run.label])
            assert marks == [line["expect"] for line in script if line["expect"]]
            assert run.config.language == language


def test_real_model_answers_get_their_verdicts(upsolve, real_data, tmp_path):
    answers = real_data / "cses" / "answers.jsonl"
    command = "judge", "contest", "--data", real_data / "cses", "--answers", answers
    assert upsolve(*command, "--results", tmp_path / "out").status == 0
    pairs = zip(read_lines(answers), read_lines(tmp_path / "out"), strict=True)
    assert [got for answer, got in pairs if got["verdict"] not in answer["expect"]] == []
