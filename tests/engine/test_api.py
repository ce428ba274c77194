"""The public Python API gives what the commands give."""

import pytest
from helpers import RIGHT, WRONG, fenced, write_lines

import upsolve as api


def test_a_script_runs_judges_and_reads_what_the_commands_do(server, sums, tmp_path, upsolve):
    server.respond = lambda request: fenced(RIGHT if request.attempt == 2 else WRONG)
    summary = api.run("contest", sums, "m", base_url=server.url, language="python", limit=1)
    assert summary == upsolve("score", "--json").json
    assert summary["scores"]["refine@2"] == 1
    answers = write_lines(tmp_path / "a.jsonl", [{"problem": "b", "code": WRONG}])
    assert api.judge("contest", sums, answers, language="python")["verdicts"] == {"WA": 1}
    with api.open_store() as database:
        assert [run["run"] for run in database.runs()] == [1, 2]
        assert database.score("m") == summary
        assert [line["attempts"] for line in database.results(1)] == [2]
        wrong, right = database.attempts(1, "a")
    assert [wrong, right] == upsolve("show", 1, "a", "--json").json["attempts"]
    assert (wrong["verdict"], wrong["failure"]["expected"]) == ("WA", "3\n")
    assert (right["prompt"], right["code"].strip()) == (wrong["feedback"], RIGHT)


def test_profile(tmp_path):
    (tmp_path / "p.py").write_text("input(); print(sorted(map(int, input().split())))")
    (tmp_path / "in").write_text("4\n3 9 1 7\n")
    assert api.profile(tmp_path / "p.py", tmp_path / "in")["time"] == "O(n log n)"


def test_a_misspelt_option_is_an_error(sums):
    with pytest.raises(api.UpsolveError, match="Did you mean attempts"):
        api.run("contest", sums, "reference", atempts=2)


def test_check_correctness():
    assert [api.check_correctness(f"assert 1 + 1 == {total}") for total in (2, 3)] == [True, False]


@pytest.mark.parametrize("name", ["script", "variant", "source", "data_size"])
def test_what_upsolve_works_out_is_no_option(sums, name):
    with pytest.raises(api.UpsolveError, match=f"no option called {name}"):
        api.run("contest", sums, "reference", **{name: "x"})


def test_options_go_by_the_names_of_their_flags(sums):
    with pytest.raises(api.UpsolveError, match="has no category 'graphs'"):
        api.run("contest", sums, "reference", category="graphs")
    with pytest.raises(api.UpsolveError, match="No answers"):
        api.judge("contest", sums)
