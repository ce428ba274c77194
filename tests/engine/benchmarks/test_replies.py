"""A reply is marked for its answer, whatever thinking and special tokens surround it."""

import asyncio
import threading

import pytest
from helpers import FIXTURES, RIGHT, WRONG, fenced, read_lines, write_lines
from hypothesis import given
from hypothesis import strategies as st

from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.marks import FAMILIES
from upsolve.data.messages import assistant
from upsolve.data.problems import Problem
from upsolve.data.runs import Reply
from upsolve.engine.benchmarks.extraction import split_reply
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.judge.judge import EngineJudge

PROBES = FIXTURES / "probes" / "replies"


@pytest.mark.parametrize("folder", sorted(PROBES.iterdir()), ids=lambda folder: folder.name)
def test_the_probes(verdicts, folder):
    probes = read_lines(folder / "answers.jsonl")
    got = verdicts(folder.name.partition(".")[0], folder / "data.jsonl", folder / "answers.jsonl")
    pairs = zip(probes, got, strict=True)
    assert [(probe["why"], now) for probe, now in pairs if now not in probe["expect"]] == []


def plain(role):
    groups = {getattr(family, role) for family in FAMILIES.values()}
    return sorted(group for group in groups if group and isinstance(group[0], str))


HARMONY = "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
THINKING = [*plain("thinking"), HARMONY, ("analysis", "assistantfinal")]
ENDS = sorted({end for ends in plain("ends") for end in ends})
THOUGHTS = ["It's 5\" long.", "`a", "\n", " O(n^3) ", '"""', "```", "[ANSWER]1[/ANSWER]", "'x' "]
ANSWERS = {  # a right answer, and a wrong one to draft or to run on into
    ("contest", "contest", "python"): (RIGHT, WRONG),
    ("contest", "contest", "cpp"): (
        '#include <cstdio>\nint main() {\n    puts("</s>");\n}',
        "int main() { return 1; }",
    ),
    ("humaneval", "humaneval", "python"): (
        'def longest_run(text):\n    """Its length."""\n    return len(text)',
        "def longest_run(text):\n    return 0",
    ),
    ("wildcode", "wildcode", "python"): ("    return sorted(words)", "def task_func(w): return 0"),
    ("cruxeval-output", "cruxeval-output", "python"): ("assert f([4, 5, 6]) == 'a'", "f(1) == 2"),
    ("cruxeval-input", "cruxeval-output", "python"): ("assert f([1]) == [0, 5, 12]", "f([2])"),
    ("bigo-predict", "", "python"): ("O(n log n)", "O(n)"),
}


@pytest.mark.parametrize(("name", "folder", "language"), ANSWERS)
def test_no_familys_marks_change_the_answer_that_is_judged(name, folder, language):
    benchmark = benchmark_for(RunConfig(benchmark=name), JudgeConfig())
    problem = next(benchmark.read(PROBES / folder / "data.jsonl")) if folder else None
    right, wrong = ANSWERS[name, folder, language]

    @given(
        reply=st.sampled_from([right, fenced(right, language), f"```\n{right}\n```"]),
        thinking=st.sampled_from(THINKING),
        opened_by_prompt=st.booleans(),
        thoughts=st.lists(st.sampled_from([*THOUGHTS, f"\n{fenced(wrong, language)}\n"])),
        box=st.sampled_from([("", ""), *plain("box")]),
        end=st.sampled_from(["", *ENDS]),
        gap=st.sampled_from(["", "\n"]),
    )
    def check(reply, thinking, opened_by_prompt, thoughts, box, end, gap):
        opening = "" if opened_by_prompt else thinking[0]
        run_on = end and f"{end}\n{fenced(wrong, language)}"
        parts = f"{opening}So {''.join(thoughts)}.", thinking[1], box[0], reply, box[1], run_on
        expected = benchmark.find_answer(problem, reply, language)
        assert expected and benchmark.find_answer(problem, gap.join(parts), language) == expected

    check()


@pytest.mark.parametrize(
    "text",
    [
        "Some models wrap their reasoning in <thought> and </thought>; this one does not.",
        "I leave out <think> </think> tags, and the **<|im_end|>** token.",
        "It is “</think>” or ``<|user|>`` (<eos>).",
        "The turn ends with <|im_end|>\nand then it is yours.",
        "x = 1  # strip a final </s>\ny = 2",
        "It takes <s>O(n^2)</s> O(n) steps.",
        "vector<thought> all;\nstate = table[THINK]\nvector<eos> ends;",
        'auto s = R"(\n<|endoftext|>\n)";',
        'let s = r#"\n[THINK]\n"#;',
        "print(f'{a}<|user|>', b\"\\\"</think>\", '<eos>')",
        "<think> tags are not used.\nNo </think>-style token is, and </s> is not.",
        "# [THINK] Edge cases first\nx = 1  // <eos> = 2",
        "Tokens: <|im_end|>, <|endoftext|>\nIt ignores the closing tag </think>",
        "analysis = 1\nfinal = 2",
        "analysis of the final answer",
    ],
)
def test_marks_that_are_only_text_stay(text):
    assert split_reply(text).answer == text


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("a = max(b) [THINK]Or min?[/THINK]- 1", "a = max(b) - 1"),
        ("Done.<think>Is it?</think>x = 1", "Done.\nx = 1"),
        ("<think>End with </think> and answer.</think>A", "A"),
        ("<think> so it is 5 </think> the answer", " the answer"),
        ('<think>def f():\n  """Cut\n</think>def f():\n  """\n  """', 'def f():\n  """\n  """'),
        ("<think>A draft<|im_end|><think>Another turn</think>B", ""),
        ("A. To check, [THINK] maybe B\n[/THINK] fine", "A. To check,  fine"),
        ("That is all <|endoftext|>\nB", "That is all "),
        ("It is 5 </s>", "It is 5 "),
        ("<s>It is 5</s>", "<s>It is 5"),
        ("<|channel|>final<|message|>A<|end|><|start|>user<|message|>B", "A"),
        ("<|channel|>commentary to=python<|message|>B<|end|>\n<|channel|>final<|message|>A", "A"),
        ("<|channel|>final <|constrain|>code<|message|>A", "A"),
        ("final```\nA\n```", "```\nA\n```"),
        ("analysisWe must", ""),
        ("<THINKING>B</THINKING>A", "A"),
        ("<Think>B</think>A", "A"),
        ("List<Think> a = f([think]);", "List<Think> a = f([think]);"),
    ],
)
def test_marks_in_other_places_and_spellings(text, answer):
    assert split_reply(text).answer == answer


DECLARED = "--mark", "thinking=<plan>...</plan>", "--mark", "end=<over>", "--mark", "answer=«...»"


def test_declared_marks_judge_the_same_run_again_and_buy_nothing(upsolve, server, sums):
    reply = f"<plan>{fenced(WRONG)}</plan>It is «{RIGHT}».<over>\n{fenced(WRONG)}"
    server.reply_with(reply)
    command = "run", "contest", "--data", sums, "--language", "python", "--limit", 1, "--json"
    command += "--attempts", 1, "--model", "m", "--base-url", server.url
    assert upsolve(*command).json["verdicts"] == {"WA": 1}
    again = upsolve(*command, *DECLARED).json
    assert (again["run"], again["verdicts"], len(server.requests)) == (1, {"AC": 1}, 1)
    assert upsolve("rejudge", 1, "--json").json["verdicts"] == {"AC": 1}
    assert upsolve("rejudge", 1, "--mark", "", "--json").json["verdicts"] == {"WA": 1}
    assert upsolve("show", 1, "a", "--json").json["attempts"][0]["reply"] == reply


@pytest.mark.parametrize("mark", ["<plan>", "thinking=<plan>", "end=", "answer=...»", "stop=x"])
def test_a_mark_of_no_known_form_is_refused(upsolve, sums, tmp_path, mark):
    answers = write_lines(tmp_path / "answers.jsonl", [{"problem": "a", "code": RIGHT}])
    ran = upsolve("judge", "contest", "--data", sums, "--answers", answers, "--mark", mark)
    assert ran.status == 2 and "thinking=OPEN...CLOSE" in ran.err


def test_only_the_answer_is_sent_back(upsolve, server, sums):
    server.reply_with(f"<plan>Guess.</plan>◁think▷Yes.◁/think▷{fenced(WRONG)}<|im_end|>More")
    options = "--data", sums, "--language", "python", "--limit", 1, "--attempts", 2, *DECLARED
    upsolve("run", "contest", "--model", "m", "--base-url", server.url, *options)
    assert server.requests[1].body["messages"][1]["content"] == fenced(WRONG).strip()


async def test_the_event_loop_goes_on_while_a_long_reply_is_read():
    benchmark = benchmark_for(RunConfig(benchmark="cruxeval-output"), JudgeConfig())
    loop_ran = threading.Event()
    benchmark.extract = lambda *_: None if loop_ran.wait(10) else pytest.fail("the loop was held")
    asyncio.get_running_loop().call_soon(loop_ran.set)
    with EngineJudge(1) as judge:
        problem, reply = Problem(id="a", title="", statement=""), Reply(assistant("word " * 9999))
        assert (await judge.grade_async(benchmark, problem, reply)).result.verdict == "NOCODE"


def test_livecodebenchs_known_marks(verdicts, real_data):
    folder = real_data / "livecodebench"
    known = [row for row in read_lines(folder / "answers.jsonl") if row["expect"]]
    got = verdicts("livecodebench", folder / "problems.jsonl", known)
    assert len(known) == 214
    pairs = zip(known, got, strict=True)
    assert [row["problem"] for row, now in pairs if now not in row["expect"]] == []


def test_the_manual_lists_every_mark():
    page = (FIXTURES.parent.parent / "docs/replies.md").read_text().replace("\\|", "|")
    marks = {mark for family in FAMILIES.values() for group in family for mark in group}
    assert [mark for mark in marks if isinstance(mark, str) and f"`{mark}`" not in page] == []
