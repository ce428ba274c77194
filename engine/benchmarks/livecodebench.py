"""LiveCodeBench's code generation: dated problems from AtCoder, LeetCode and Codeforces."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import ContestProblem, ReturnValue
from upsolve.data.readers.answers import Answer, parse_answer
from upsolve.data.readers.contest import livecodebench
from upsolve.data.readers.contest.common import checked
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.text import count, open_text, read_text, unzipped
from upsolve.engine.benchmarks.contest import Contest, ContestDefaults
from upsolve.engine.benchmarks.contest_preparation import ContestPreparation
from upsolve.engine.benchmarks.livecodebench_releases import LATEST, files_of
from upsolve.engine.benchmarks.parts import AnswerFiles, BenchmarkScores, RunRecords, Scorer
from upsolve.judges.executor import Executor

# The problems that its authors list as faulty. LeetCode's go by the slug of their title.
ERRATA = {
    "several right answers": (
        *("abc311_c", "abc326_d", "abc327_b", "abc333_e", "abc343_a", "abc343_e", "abc362_c"),
        *("arc185_c", "find-words-containing-character", "find-the-peaks"),
        "generate-binary-strings-without-adjacent-zeros",
    ),
    "interactive": ("abc337_e", "abc355_e"),
    "bad tests": (
        *("abc350_c", "arc189_a", "apply-operations-to-make-string-empty", "most-frequent-ids"),
    ),
}


class Generations(Struct):
    """One problem's entry in LiveCodeBench's results, or in its custom evaluator's input."""

    question_id: str
    code_list: tuple[str, ...]
    output_list: tuple[str, ...] = ()
    graded_list: tuple[bool, ...] = ()
    metadata: tuple[Any, ...] = ()
    question_title: str = ""
    question_content: str = ""
    platform: str = ""
    contest_id: str = ""
    contest_date: str = ""
    starter_code: str = ""
    difficulty: str = ""


def read_generations(row: Row) -> Generations:
    entry = row.parse(Generations)
    for name in "output_list", "graded_list":
        if len(getattr(entry, name)) not in (0, len(entry.code_list)):
            raise UpsolveError(f"{row.where}: `{name}` and `code_list` differ in length.")
    entry.question_id = entry.question_id.strip()
    return entry


class _Unnamed(Struct):
    programs: list[list[str]]


class _Contest(Struct):
    contest_id: str = ""


class LiveDefaults(ContestDefaults):
    def files(self) -> Sequence[str]:
        return files_of(str(self.benchmark.option("release")))

    def paper(self) -> dict[str, object]:
        return {"samples": 10, "attempts": 1, "temperature": 0.2, "top_p": 0.95, "max_tokens": 2000}


class LiveAnswerFiles(AnswerFiles["LiveCodeBench"]):
    may_exceed_data = True

    def read(self, path: Path) -> Iterator[Answer]:
        for row in read_rows(path):
            if not row.has("code_list"):
                yield parse_answer(row)
                continue
            entry = read_generations(row)
            for code in entry.code_list:
                yield Answer(entry.question_id, code, True, None, row.where, {})

    def read_unnamed(self, path: Path) -> list[list[str]]:
        if not (path.is_file() and _starts_with_two_brackets(path)):
            return []
        try:
            programs = json.loads(read_text(path))
        except json.JSONDecodeError as error:
            cause = f"not valid JSON: {error.msg.removesuffix(' at').lower()}"
            raise UpsolveError(f"{path}, line {error.lineno}: {cause}.") from error
        except (ValueError, RecursionError) as error:
            raise UpsolveError(f"{path} is not an array of arrays of programs.") from error
        return Row({"programs": programs}, str(path)).parse(_Unnamed).programs


def _starts_with_two_brackets(path: Path) -> bool:
    try:
        with path.open("rb") as file, open_text(unzipped(file), "replace") as text:
            return bool(re.match(r"\s*\[\s*\[", text.read(1000)))
    except (OSError, EOFError, zlib.error):
        return False  # reading its rows reports this


class LivePreparation(ContestPreparation):
    def prepare(
        self, problems: Sequence[ContestProblem], executor: Executor | None
    ) -> list[ContestProblem]:
        """Outside Python, skip function problems, so that a score never mixes two languages."""
        if (language := self.benchmark.config.language) != "python":
            why = f"It is judged by calling a Python function, so not in {language}."
            problems = [
                replace(problem, skipped=why)
                if isinstance(problem.checker, ReturnValue)
                else problem
                for problem in problems
            ]
        return super().prepare(problems, executor)


class ErrataScorer(Scorer["LiveCodeBench"]):
    def score(self, records: RunRecords) -> BenchmarkScores:
        faults = {name: fault for fault, names in ERRATA.items() for name in names}
        found = {
            entry.id: fault
            for entry in records.entries
            if (
                fault := faults.get(entry.id)
                or faults.get(re.sub(r"\W+", "-", entry.title.lower()))
            )
        }
        listed = ", ".join(f"{id} ({fault})" for id, fault in found.items())
        note = (
            f"LiveCodeBench's errata name {count(len(found), 'problem')} here, on which a right"
            f" program can fail: {listed}. They count, as on its leaderboard, unless you"
            " --exclude them."
        )
        return BenchmarkScores({}, {}, [note] if found else [])


class LiveCodeBench(Contest):
    default_data = "hf:livecodebench/code_generation_lite"
    default_language = "python"
    defaults_type = LiveDefaults
    answer_files_type = LiveAnswerFiles
    preparation_type = LivePreparation
    scorer_type = ErrataScorer

    def read(self, data: Path) -> Iterator[ContestProblem]:
        for path in self.sources(data):
            for row in read_rows(path, lambda row: row.has("public_test_cases")):
                if not row.has("question_content", "public_test_cases"):
                    raise UpsolveError(
                        f"{row.where}: the row needs `question_content` and `public_test_cases`.",
                        "For other formats, the benchmark is `contest`.",
                    )
                problem = checked(livecodebench.read(row, self.cache), row.where)
                yield replace(problem, origin={"contest_id": row.parse(_Contest).contest_id})
                del row  # it may be large, and the next is about to be read

    def sources(self, data: Path) -> list[Path]:
        """Pick the release's files by name. Data under other names can only be read whole."""
        release = str(self.option("release"))
        wanted = [data / name for name in files_of(release)]
        missing = [path.name for path in wanted if not path.is_file()]
        if not missing:
            return wanted
        if release == LATEST or [data.name] == [path.name for path in wanted]:
            return [data]
        raise UpsolveError(
            f"--release {release} needs {', '.join(missing)}, which {data} does not hold.",
            "Give a folder of the published files, or choose with --from-date and --to-date.",
        )
