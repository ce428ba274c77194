"""Finding the answer in replies that repeat one thing, as a model in a loop does."""

import asyncio
import sys
import time
from pathlib import Path

from measure import report, scratch

from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.messages import assistant
from upsolve.data.runs import Reply
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.judge.judge import EngineJudge

PROBES = Path(__file__).parent.parent / "tests/fixtures/probes/replies"
CHARS = int(sys.argv[1]) if sys.argv[1:] else 400_000
FOLDERS = {
    "contest": "contest",
    "humaneval": "humaneval",
    "cruxeval-output": "cruxeval-output",
    "bigo-predict": "",
}
REPEATED = [
    *("print(f(1))\n", "assert f(1) == ", "O(", " ", "\n", "a", "(", "`", "'a ", '= """', "/*"),
    *("<think>", "</think>", " <think> and", "<|begin_of_box|>", "[ANSWER]", "```\n", "``\n"),
    "```python\ndef longest_run(text):\n    print(input())\n```\n",
    "```cpp\nint main() { return f(1); }\n```\n",
]
BEGINNINGS = "", "```python\ndef longest_run(text):\n    return print(input())\n"


def seconds(benchmark, problem, language, reply):
    start = time.process_time()
    benchmark.find_answer(problem, reply, language)
    return time.process_time() - start


async def longest_stall(benchmark, problem, reply):
    """The longest that the event loop waits, while a judge reads the reply."""
    with EngineJudge(1) as judge:
        refused = Reply(assistant(reply), final="so that nothing is run")
        task, longest = asyncio.create_task(judge.grade_async(benchmark, problem, refused)), 0.0
        while not task.done():
            start = time.perf_counter()
            await asyncio.sleep(0.001)
            longest = max(longest, time.perf_counter() - start)
        return longest


def measure(name, folder, language):
    benchmark = benchmark_for(RunConfig(benchmark=name, language=language), JudgeConfig())
    problem = next(benchmark.read(PROBES / folder / "data.jsonl")) if folder else None
    kinds = [(beginning, piece) for beginning in BEGINNINGS for piece in REPEATED]

    def replies(chars):
        return [beginning + piece * (chars // len(piece)) for beginning, piece in kinds]

    short, long = (
        [seconds(benchmark, problem, language, reply) for reply in replies(chars)]
        for chars in (CHARS // 4, CHARS)
    )
    report(f"{name}, {language}: against a quarter of the length", sum(long), sum(short))
    slowest = long.index(max(long))
    stall = asyncio.run(longest_stall(benchmark, problem, replies(CHARS)[slowest]))
    report(f"  the loop's longest wait, on {kinds[slowest][1][:20]!r}", stall, long[slowest])


if __name__ == "__main__":
    with scratch():
        for name, folder in FOLDERS.items():
            for language in ("python", "cpp") if name == "contest" else ("python",):
                measure(name, folder, language)
