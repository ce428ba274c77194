"""Verdicts from before LiveCodeBench's prelude and ONLINE_JUDGE stand until a rejudge."""

import json

from helpers import fenced, write_lines

NEEDS_MACRO = """int printf(const char*, ...), scanf(const char*, ...);
int main() { int a, b; scanf("%d %d", &a, &b); printf("%d", ONLINE_JUDGE * a + b); }"""


def test_livecodebench_gets_its_prelude_from_a_rejudge(release, upsolve, server, tmp_path):
    tests = json.dumps([{"input": "1 2\n", "output": "3\n", "testtype": "stdin"}])
    row = {"question_id": "a", "question_content": "Add.", "public_test_cases": tests}
    data = write_lines(tmp_path / "lcb.jsonl", [row])
    server.reply_with(fenced("print(reduce(add, map(int, input().split())))"))
    command = "run", "contest", "--data", data, "--language", "python", "--base-url", server.url
    command += "--model", "m", "--model", "n", "--attempts", 1
    release(*command)
    again = upsolve(*command, "--json")
    assert [run["verdicts"] for run in again.json["runs"]] == [{"RE": 1}] * 2
    assert "judged again" not in again.err
    assert upsolve("rejudge", 1, "--json").json["verdicts"] == {"AC": 1}
    data.unlink()
    assert upsolve("rejudge", 2, "--json").json["verdicts"] == {"AC": 1}
    assert len(server.requests) == 2


def test_a_command_with_std_keeps_its_verdicts(release, upsolve, server, sums):
    server.reply_with(fenced(NEEDS_MACRO, "c"))
    command = "run", "contest", "--data", sums, "--language", "c", "--std", "c11", "--limit", 1
    command += "--model", "m", "--base-url", server.url, "--attempts", 1
    release(*command)
    again = upsolve(*command, "--json")
    assert (again.json["verdicts"], "judged again" in again.err) == ({"CE": 1}, False)
    assert upsolve("rejudge", "--json").json["verdicts"] == {"AC": 1}
    assert len(server.requests) == 1
