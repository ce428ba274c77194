"""An IOI task's checker or manager, its graders, and what contestants get in their place."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.languages import language_of
from upsolve.data.problems import (
    Case,
    Checker,
    ContestProblem,
    IncludedCode,
    Tokens,
    Validator,
)
from upsolve.data.readers.contest.ioi.task import Task
from upsolve.data.readers.contest.pairing import pair_tests
from upsolve.data.readers.contest.programs import (
    HEADERS,
    Unsupported,
    included_code,
    stored_sources,
    with_headers,
)
from upsolve.data.readers.tree import Tree

MAX_PROCESSES = 8


def read_checker(tree: Tree, task: Task, cache: Cache) -> Checker:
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


def with_graders(problem: ContestProblem, tree: Tree, task: Task, cache: Cache) -> ContestProblem:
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


def _source(tree: Tree, stem: str, *folders: str) -> str | None:
    """A program's source, in C++ if there is a choice."""
    files = [name for name in tree if PurePosixPath(name).stem == stem and name.startswith(folders)]
    sources = sorted(filter(language_of, files), key=lambda name: language_of(name) != "cpp")
    if files and not sources:
        raise Unsupported(f"its {files[0]} is not a source file. Add {stem}.cpp beside it")
    return sources[0] if sources else None


def _grader_files(tree: Tree) -> list[str]:
    """What is compiled with an answer, in all languages."""
    return [
        name
        for name in tree
        if name.startswith(("graders/", "grader/"))
        and (language_of(name) or name.endswith(HEADERS))
        and PurePosixPath(name).stem not in ("manager", "checker", "testlib")
    ]


def _by_language(texts: dict[str, bytes], task: Task, cache: Cache) -> dict[str, IncludedCode]:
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


def _public_files(tree: Tree) -> Iterator[tuple[str, bytes]]:
    """What contestants are given: a skeleton, a sample grader and examples."""
    for name in tree:
        if name.startswith(("attachments/", "public/")) and name.endswith(".zip"):
            with tree.open_archive(name) as archive:
                yield from ((member, archive.text(member).encode()) for member in archive.files)
        elif name.startswith(("attachments/", "public/")) and name in tree.files:
            yield name, tree.text(name).encode()
