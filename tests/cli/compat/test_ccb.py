import json
from pathlib import Path

import pytest
from helpers import BROKEN, RIGHT, WRONG_ON_HIDDEN, fenced, read_lines, write_lines
from screens import opened
from tools import ccb_row, load, types_of

LOG = Path("benchmark/openai_gpt-41_python_log.json")


@pytest.fixture
def run(upsolve, server, tmp_path):
    rows = ccb_row("Twin"), ccb_row("Other", "Graphs"), ccb_row("Twin", hidden=[("2 2", "4")])
    data = write_lines(tmp_path / "cses.jsonl", rows)
    server.reply_with(fenced(RIGHT))

    def call(*more, data=data, **settings):
        config = {"provider": "openai", "model": "gpt-4.1", "api_key": "sk-very-secret"}
        config |= {"ignore_time_limits": False, "language": "python"} | settings
        Path("config.json").write_text(json.dumps(config))
        return upsolve("run", "config.json", "--data", data, "--base-url", server.url, *more)

    return call


def test_the_configuration_is_played_and_logged(run, server, db):
    server.reply_with("No.", fenced(BROKEN), fenced(WRONG_ON_HIDDEN), fenced(RIGHT))
    opening = 'Be {{ brief }} and "é 😀" {% raw \\n'
    ran = run("--limit", "1", shots=5, categories=["Sums"], base_prompt=opening, colour="red")
    assert ran.status == 0, ran.err
    assert "'colour'" in ran.err
    assert [len(request.messages) for request in server.requests] == [1] * 4
    first = server.requests[0]
    assert first.messages[0].startswith(f"{opening}\n\n")
    assert (first.body["model"], first.body["temperature"]) == ("gpt-4.1", 0.7)
    assert first.headers["authorization"] == "Bearer sk-very-secret"
    log = load(LOG)
    assert log["total_passed_problems"] == 1
    assert log["initial_config"] == {
        "ignore_time_limits": False,
        "model": "gpt-4.1",
        "provider": "openai",
        "categories": ["Sums"],
        "shots": 5,
    }
    nothing, broken, wrong, right = log["problems"]
    assert (nothing["solution"], nothing["shot"]) == ("No solution generated", 1)
    assert (broken["failure_reasons"], broken["total_test_cases"]) == (["Compilation failed"], 0)
    assert "shots_info" not in broken
    counts = "passed_test_cases", "total_test_cases", "exceeded_time_count", "exceeded_memory_count"
    assert types_of(wrong) == {
        **dict.fromkeys((*counts, "total_problems_passed"), int),
        "title": str,
        "category": str,
        "solution": str,
        "mean_time_taken": float,
        "mean_memory_used": float,
        "failure_reasons": list,
        "failed_test_cases": list,
        "passed": bool,
        "shots_info": dict,
    }
    assert [wrong[key] for key in (*counts[:2], "failed_test_cases")] == [1, 2, [2]]
    assert (right["shots_info"], right["passed"]) == ({"shot": 4, "status": "passed"}, True)
    written = (
        LOG.read_bytes(),
        (ran.out + ran.err).encode(),
        *map(Path.read_bytes, db.parent.iterdir()),
    )
    assert not any(b"very-secret" in content for content in written)


def test_continuing_takes_up_namesakes_and_unfinished_shots(run, server):
    server.reply_with(fenced(RIGHT), fenced(WRONG_ON_HIDDEN), fenced(RIGHT))
    run("--limit", "2", "--concurrency", "1")
    before = load(LOG)["problems"]
    for _ in range(2):
        assert run("--db", "fresh.db", shots=2, continue_from_log="anything").status == 0
        assert len(server.requests) == 4
        after = load(LOG)["problems"]
        assert after[:2] == before
        shots = [(entry["title"], entry["shots_info"]["shot"]) for entry in after[2:]]
        assert shots == [("Other", 2), ("Twin", 1)]


@pytest.mark.parametrize("damaged", [False, True])
def test_an_old_log_is_set_aside_rather_than_deleted(run, server, damaged):
    run("--limit", "1")
    old = LOG.read_text()[: -9 if damaged else None]
    LOG.write_text(old)
    if damaged:
        assert run(continue_from_log=True).status == 2
    server.reply_with(fenced(WRONG_ON_HIDDEN))
    ran = run("--db", "fresh.db", "--limit", "1")
    assert f"{LOG}.1.bak" in ran.err
    assert Path(f"{LOG}.1.bak").read_text() == old
    assert load(LOG)["total_passed_problems"] == 0


def test_settings_are_read_as_people_write_them(run):
    settings = {"provider": "OpenAI", "language": "Python3", "categories": None, "shots": "1"}
    ran = run("--json", ignore_time_limits="True", continue_from_log=None, **settings)
    assert (ran.json["solved"], ran.json["ignore_time_limits"]) == (3, True)
    assert LOG.exists()


@pytest.mark.parametrize(
    ("settings", "said"),
    [({"shotz": 2}, "shots"), ({"provider": "opnai"}, "openai"), ({"shots": 0}, "shots")],
)
def test_a_bad_setting_is_named(run, server, settings, said):
    ran = run(**settings)
    assert (ran.status, server.requests) == (2, [])
    assert "config.json" in ran.err and said in ran.err and "very-secret" not in ran.err


def test_a_dry_run_writes_nothing(run, server):
    assert run("--dry-run", "--json", shots=2).json["requests"] == 6
    assert not server.requests and not LOG.parent.exists()


def test_the_published_log_imports_and_is_rejudged(upsolve, real_data):
    log, data = real_data / "cses/log.json", real_data / "cses/problems.jsonl"
    assert upsolve("import", log, "--json").json["verdicts"] == {"AC": 9, "WA": 7}
    upsolve("export", "1", "--format", "ccb", "--out", "again.json")
    assert Path("again.json").read_bytes() == log.read_bytes()
    chosen = "--problems", "Book Shop,Two Knights,Weird Algorithm"
    changed = upsolve("rejudge", "1", "--data", data, *chosen, "--json").json["changed"]
    assert [(change["problem"], change["after"]) for change in changed] == [("Book Shop", "AC")]


@pytest.fixture
def published(upsolve, real_data):
    upsolve("import", real_data / "cses/log.json")


async def test_the_published_log_shows_in_the_app(published, db):
    async with opened(db, [1]) as person:
        await person.sees("gpt-4o")
        await person.press("enter")
        await person.sees("#include")


def test_the_published_log_is_continued(run, server, real_data, tmp_path):
    log = real_data / "cses/log.json"
    rows = [*read_lines(real_data / "cses/problems.jsonl"), ccb_row("New")]
    data = write_lines(tmp_path / "more.jsonl", rows)
    server.reply_with("No.")
    for _ in range(2):
        ran = run(data=data, model="gpt-4o", language="cpp", continue_from_log=str(log))
        assert ran.status == 0, ran.err
        assert len(server.requests) == 1
        *kept, new = load("benchmark/openai_gpt-4o_cpp_log.json")["problems"]
        assert (kept, new["title"]) == (load(log)["problems"], "New")


def test_the_files_key_never_goes_to_another_provider(run, server):
    run("--model", "mistral:other", "--limit", "1")
    assert "very-secret" not in str(server.requests[0].headers)


def test_a_fresh_log_has_only_the_shots_and_categories_of_its_configuration(run, server):
    server.reply_with("No.", fenced(RIGHT))
    run("--concurrency", 1, shots=2)
    assert load(LOG)["total_passed_problems"] == 3
    run(shots=1, categories=["Sums"])
    assert [entry["passed"] for entry in load(LOG)["problems"]] == [False, True]
    assert (load(LOG)["total_passed_problems"], len(server.requests)) == (1, 4)


def test_a_log_of_several_shots_gives_no_pass_at_k_when_continued_with_one(run, server):
    server.reply_with("No.", fenced(RIGHT))
    run(shots=2)
    ran = run("--db", "other.db", "--json", shots=1, continue_from_log="yes")
    assert "pass@1" not in ran.json["scores"]
    assert (load(LOG)["total_passed_problems"], len(server.requests)) == (3, 4)
