"""IOI tasks: exports for CMS, and TPS's source folders."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_of
from upsolve.data.problems import (
    Case,
    Checker,
    ContestProblem,
    GroupExpectation,
    IncludedCode,
    Solution,
    Tokens,
    Validator,
)
from upsolve.data.readers.contest.common import SECONDS, mebibytes, quantity, with_scoring
from upsolve.data.readers.contest.pairing import pair_tests
from upsolve.data.readers.contest.programs import (
    ANY_VERDICT,
    CRASHES,
    FAILURES,
    HEADERS,
    Unsupported,
    included_code,
    json_row,
    stored_sources,
    with_headers,
)
from upsolve.data.readers.contest.statements import (
    USUAL_NAMES,
    Beside,
    Statement,
    read_statement,
    statement_file,
    statement_named,
)
from upsolve.data.readers.rows import Row
from upsolve.data.readers.tree import Tree, natural_order
from upsolve.data.scoring import ScoredTest, Scoring, TestGroup
from upsolve.data.verdicts import Verdict

MAX_PROCESSES = 8

_FAILING = {
    "incorrect": (Verdict.WA,),
    "time_limit": (Verdict.TLE,),
    "memory_limit": CRASHES,
    "runtime_error": CRASHES,
    "time_limit_and_runtime_error": (Verdict.TLE, *CRASHES),
    "failed": FAILURES,
    "protocol_violation": FAILURES,
}


class _Task(Struct):
    """problem.json, with the keys of both layouts."""

    time_limit: str | float
    memory_limit: str | float
    name: str = ""
    score_precision: int = 2
    code: str = ""
    task_type: str = ""
    task_type_params: dict[str, Any] = {}
    title: str = ""
    type: str = ""
    has_grader: bool | None = None
    has_checker: bool | None = None
    num_processes: int = 1
    grader_name: str = "grader"

    @property
    def is_export(self) -> bool:
        return bool(self.task_type)

    @property
    def kind(self) -> str:
        return (self.task_type or self.type or "Batch").lower()

    @property
    def short_name(self) -> str:
        return self.code if self.is_export else self.name

    def parameter(self, name: str) -> str:
        values = self.task_type_params.items()
        return next((str(value) for key, value in values if key.endswith(f"_{name}")), "")


class _SubtaskFile(Struct):
    score: float
    testcases: list[str] = []
    index: int = 0


class _Subtask(NamedTuple):
    name: str
    score: float
    tests: list[str]


def recognises(tree: Tree) -> bool:
    """A problem.json may also be a row of a data set, or another judge's settings."""
    has_layout = any(name.startswith(("tests/", "subtasks", "grader")) for name in tree)
    if "problem.json" not in tree or not has_layout:
        return False
    row = json_row(tree, "problem.json")
    kinds = ("batch", "communication", "outputonly", "twosteps")
    is_tps = str(row.fields.get("type")).lower() in kinds or "subtasks.json" in tree
    return row.has("task_type") or is_tps


def read(tree: Tree, cache: Cache, beside: Beside) -> ContestProblem:
    task, where = json_row(tree, "problem.json").parse(_Task), f"{tree.where}/problem.json"
    statement = _statement(tree, task, beside).without_limits()
    memory_mb = mebibytes(task.memory_limit, where)
    problem = ContestProblem(
        id=re.sub(r"(?i)(?<=.)-cms$", "", tree.name),
        title=(task.name if task.is_export else task.title) or statement.title or tree.name,
        statement=statement.text,
        released_statement=statement.released_if_other,
        notes=statement.notes,
        time_limit=quantity(task.time_limit, SECONDS, where),
        memory_mb=-(-memory_mb >> 20) if task.is_export else memory_mb,  # an export counts bytes
        tests=(),
    )
    try:
        _refuse_kind(task)
        subtasks = list(_subtasks(tree))
        problem = _with_tests(problem, tree, task, subtasks, cache)
        problem = replace(problem, checker=_checker(tree, task, cache))
        problem = _with_graders(problem, tree, task, cache)
    except Unsupported as reason:
        return replace(problem, unsupported=str(reason))
    if not problem.included and task.kind == "batch" and subtasks and not subtasks[0].score:
        shown = subtasks[0].tests  # with no grader, tests hold no secret lines
        examples = [
            (tree.text(f"tests/{name}.in"), tree.text(f"tests/{name}.out")) for name in shown
        ]
        tests = (replace(case, example=case.name in shown) for case in problem.tests)
        problem = replace(problem, tests=tuple(tests), examples=tuple(examples))
    return _with_solutions(problem, tree, cache)


def _statement(tree: Tree, task: _Task, beside: Beside) -> Statement:
    if name := statement_named(tree, (*USUAL_NAMES, task.short_name or tree.name, "en")):
        statement = read_statement(tree, name)
        return statement if name == statement_file(tree) else statement._replace(released="")
    for folder in (tree.folder("statement"), tree.folder("statements")):
        if name := statement_named(folder, ("index", "en")) or statement_file(folder):
            return read_statement(folder, name)._replace(released="")
    return beside(tree.name, task.short_name or tree.name) or read_statement(tree, None)


def _refuse_kind(task: _Task) -> None:
    if task.kind == "outputonly":
        raise Unsupported(
            "OutputOnly tasks are not supported, as a model's answer is always a program. Change"
            " its type to Batch to have a program write the outputs"
        )
    if task.kind not in ("batch", "communication"):
        raise Unsupported(
            f"{task.task_type or task.type} tasks are not supported. Give it as a Communication"
            " task with two processes"
        )
    if file := task.parameter("inputfile") or task.parameter("outputfile"):
        raise Unsupported(f"it uses the file {file}. Clear that setting to use standard streams")


def _subtasks(tree: Tree) -> Iterator[_Subtask]:
    for name in sorted(tree.folder("subtasks"), key=natural_order):
        if name.endswith(".json"):
            subtask = json_row(tree, f"subtasks/{name}").parse(_SubtaskFile)
            yield _Subtask(name.removesuffix(".json"), subtask.score, subtask.testcases)
    if "subtasks.json" not in tree:
        return
    row = json_row(tree, "subtasks.json")
    stated = row.parse(_SubtasksFile).subtasks
    if stated and "tests/mapping" not in tree:
        raise Unsupported("it has no tests/mapping. Generate its tests with `tps gen`")
    tests: dict[str, list[str]] = {name: [] for name in stated}
    for number, line in enumerate(tree.text("tests/mapping").splitlines() if stated else (), 1):
        match line.split():
            case [subtask_name, test] if subtask_name in tests:
                tests[subtask_name].append(test)
            case [_, *_]:
                raise UpsolveError(
                    f"{tree.where}/tests/mapping, line {number}: expected a subtask of"
                    " subtasks.json and a test."
                )
    for name in sorted(stated, key=lambda name: stated[name].index):
        yield _Subtask(name, stated[name].score, tests[name])


class _SubtasksFile(Struct):
    subtasks: dict[str, _SubtaskFile]


def _with_tests(
    problem: ContestProblem, tree: Tree, task: _Task, subtasks: list[_Subtask], cache: Cache
) -> ContestProblem:
    tree.refuse_links(r"tests(/.*)?")
    present = [name[:-3] for name in tree.folder("tests") if name.endswith(".in")]
    if not present:
        raise Unsupported("it has no tests/NAME.in files. Generate its tests with `tps gen`")
    listed = dict.fromkeys(name for subtask in subtasks for name in subtask.tests)
    if missing := sorted(listed.keys() - present):
        raise UpsolveError(
            f"{tree.where}: a subtask lists tests/{missing[0]}.in, which is missing."
        )
    for subtask in subtasks:
        if not 0 <= subtask.score < float("inf") or (subtask.score and not subtask.tests):
            raise UpsolveError(
                f"{tree.where}: subtask {subtask.name} needs tests and a score from 0 up."
            )
    others = sorted(set(present) - listed.keys(), key=natural_order)
    tests = []
    for name in listed or others:
        answer = f"tests/{name}.out"
        if answer not in tree and task.kind == "batch":
            raise UpsolveError(f"{tree.where}/tests/{name}.in has no `.out` file beside it.")
        expected = tree.put_test(answer, cache) if answer in tree else cache.put(b"")
        tests.append(Case(name, tree.put_test(f"tests/{name}.in", cache), expected))
    decimals = task.score_precision
    groups = [
        TestGroup(
            name, tuple(ScoredTest(test, score) for test in names), round(score, decimals), "min",
            stops=True, decimals=decimals,
        )
        for name, score, names in subtasks
    ]  # fmt: skip
    if not listed:
        shares = tuple(ScoredTest(name, 100 / len(others)) for name in others)
        groups = [TestGroup("tests", shares, 100.0, decimals=decimals)]
    elif others:
        note = f"{len(others)} tests are in no subtask and are not run, such as {others[0]}"
        problem = replace(problem, notes=(*problem.notes, note))
    root = TestGroup("", tuple(groups), round(sum(group.max_score for group in groups), decimals))
    scoring = Scoring(root, tuple(group.name for group in groups))
    return with_scoring(replace(problem, tests=tuple(tests)), scoring)


def _source(tree: Tree, stem: str, *folders: str) -> str | None:
    """A program's source, in C++ if there is a choice."""
    files = [name for name in tree if PurePosixPath(name).stem == stem and name.startswith(folders)]
    sources = sorted(filter(language_of, files), key=lambda name: language_of(name) != "cpp")
    if files and not sources:
        raise Unsupported(f"its {files[0]} is not a source file. Add {stem}.cpp beside it")
    return sources[0] if sources else None


def _checker(tree: Tree, task: _Task, cache: Cache) -> Checker:
    folders = "checker", "graders", "grader", "grader/cpp"
    if task.kind == "batch":
        source = _source(tree, "checker", "checker", "check/", "grader")
        others = [name for name in tree if name.startswith("checker/") and language_of(name)]
        if not source and (task.has_checker or others):
            raise Unsupported("its checker is missing. Add it as checker/checker.cpp")
        if not source or task.has_checker is False:
            return Tokens(by_line=True)
        return Validator("cms", (stored_sources(tree, with_headers(tree, source), cache),))
    if not (source := _source(tree, "manager", "grader", "manager", "check")):
        raise Unsupported("its manager is missing. Add it as graders/manager.cpp")
    processes = task.parameter("num_processes") or str(task.num_processes)
    if not (processes.isdecimal() and 1 <= int(processes) <= MAX_PROCESSES):
        raise Unsupported(f"it has {processes} processes. From 1 to {MAX_PROCESSES} can be run")
    stubs = [name for name in _grader_files(tree) if language_of(name)]
    opens_paths = any(re.search(r"\barg[vs]\[2\]", tree.text(name)) for name in stubs)
    user_io = task.parameter("user_io")
    return Validator(
        "cms",
        (stored_sources(tree, with_headers(tree, source, *folders), cache),),
        interactive=True,
        processes=int(processes),
        fifo_paths=user_io == "fifo_io" if user_io else opens_paths,
    )


def _grader_files(tree: Tree) -> list[str]:
    """What is compiled with an answer, in all languages."""
    return [
        name
        for name in tree
        if name.startswith(("graders/", "grader/"))
        and (language_of(name) or name.endswith(HEADERS))
        and PurePosixPath(name).stem not in ("manager", "checker", "testlib")
    ]


def _by_language(texts: dict[str, bytes], task: _Task, cache: Cache) -> dict[str, IncludedCode]:
    """The graders among these files, each with its language's other files."""
    graders = {}
    for language in sorted({language for name in texts if (language := language_of(name))}):
        own = {
            name: text
            for name, text in texts.items()
            if language_of(name) == language
            or (language in ("c", "cpp") and name.endswith(HEADERS))
        }
        stems = {PurePosixPath(name).stem for name in own}
        if {"stub", "grader"} <= stems:  # only one of the two can hold `main`
            unused = "grader" if task.kind == "communication" else "stub"
            own = {name: text for name, text in own.items() if PurePosixPath(name).stem != unused}
        name = task.short_name or "solution"
        graders[language] = included_code(language, own, cache, name, task.grader_name)
    return graders


def _with_graders(problem: ContestProblem, tree: Tree, task: _Task, cache: Cache) -> ContestProblem:
    compilation = task.parameter("compilation")
    if compilation == "alone" or task.has_grader is False:
        return problem
    texts = {PurePosixPath(name).name: tree.text(name).encode() for name in _grader_files(tree)}
    if not (graders := _by_language(texts, task, cache)):
        if compilation or task.has_grader:
            raise Unsupported(
                "its grader is missing. Add it as graders/grader.cpp, with its header"
            )
        return problem
    public = dict(_public_files(tree))
    sources = {PurePosixPath(name).name: text for name, text in public.items()}
    for language, grader in graders.items():
        if skeleton := sources.pop(grader.answer, b""):
            graders[language] = replace(grader, starter_code=skeleton.decode(errors="replace"))
    pairs = [pair for pair in pair_tests(public).pairs if pair.answer]
    examples = [(public[pair.input], public[pair.answer]) for pair in pairs]
    return replace(
        problem,
        included=graders,
        examples=tuple(
            (a.decode(errors="replace"), b.decode(errors="replace")) for a, b in examples
        ),
        sample_graders=_by_language(sources, task, cache),
        sample_tests=tuple(
            Case(f"example/{number}", cache.put(test_input), cache.put(answer), example=True)
            for number, (test_input, answer) in enumerate(examples, 1)
        ),
    )


def _public_files(tree: Tree) -> Iterator[tuple[str, bytes]]:
    """What contestants are given: a skeleton, a sample grader and examples."""
    for name in tree:
        if name.startswith(("attachments/", "public/")) and name.endswith(".zip"):
            with tree.open_archive(name) as archive:
                yield from ((member, archive.text(member).encode()) for member in archive.files)
        elif name.startswith(("attachments/", "public/")) and name in tree.files:
            yield name, tree.text(name).encode()


def _with_solutions(problem: ContestProblem, tree: Tree, cache: Cache) -> ContestProblem:
    stated: dict[str, _Expected] = {}
    if "solutions.json" in tree:
        row = json_row(tree, "solutions.json")
        for name, fields in row.fields.items():
            where = f"{row.where}, {name}"
            own = fields if isinstance(fields, dict) else {"verdict": fields}
            stated[f"solution/{name}"] = Row(own, where).parse(_Expected)
    for name in tree:
        if name.startswith("solutions/") and name.count("/") == 2:
            stated[name] = _Expected(name.split("/")[1])
    solutions, notes = [], []
    for path, expected in stated.items():
        name, language = path.partition("/")[2], language_of(path)
        if path not in tree or not language:
            notes.append(f"skipped {name}: it is missing, or its language is not known")
        elif expected.verdict not in (*_FAILING, "model_solution", "correct", "partially_correct"):
            notes.append(f"skipped {name}: the verdict {expected.verdict!r} is not known")
        else:
            solution = Solution(name, language, cache.put(tree.text(path).encode()))
            solutions.append(_expecting(solution, expected, problem, "solutions.json" in tree))
    solutions.sort(key=lambda solution: not solution.accepted)
    return replace(problem, solutions=tuple(solutions), notes=(*problem.notes, *notes))


class _Expected(Struct, rename={"excepted": "except"}):
    verdict: str
    excepted: dict[str, str] = {}


def _expecting(
    solution: Solution, expected: _Expected, problem: ContestProblem, has_exceptions: bool
) -> Solution:
    """An export drops the exceptions, so its `correct` may be so on one subtask only."""
    verdict, full = expected.verdict, problem.max_score or 0.0
    is_whole = verdict == "model_solution" or (verdict == "correct" and has_exceptions)
    if is_whole and not expected.excepted:
        return replace(solution, score=(full, full) if full else None)
    groups = []
    for name in problem.scoring.subtasks if problem.scoring and expected.excepted else ():
        own = expected.excepted.get(name, "correct" if is_whole else "")
        if own in _FAILING:
            groups.append(GroupExpectation(name, required=_FAILING[own]))
        elif own == "correct":
            groups.append(GroupExpectation(name, permitted=(Verdict.AC,)))
    return replace(
        solution,
        required=_FAILING.get(verdict, (Verdict.AC,)),
        permitted=ANY_VERDICT,
        partial=verdict == "partially_correct",
        groups=tuple(groups),
    )
