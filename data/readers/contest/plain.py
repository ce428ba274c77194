"""A plain folder: a statement, and `.in` files with `.out` or `.ans` files."""

from pathlib import PurePosixPath

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_of
from upsolve.data.problems import Case, Checker, ContestProblem, Tokens, Validator
from upsolve.data.readers.contest.common import (
    DEFAULT_MEMORY_MB,
    DEFAULT_TIME_S,
    SECONDS,
    default_note,
    mebibytes,
    quantity,
)
from upsolve.data.readers.contest.statements import (
    SUFFIXES,
    read_statement,
    split_limits,
    unread_limit,
    without_examples,
)
from upsolve.data.readers.tree import Tree, natural_order

LAYOUT = "A problem's folder holds statement.md, and tests such as 1.in with 1.out or 1.ans."

_STATEMENTS = ("statement", "problem", "description", "task")
_TEST_FOLDERS = ("test", "tests", "testcases", "data", "secret", "sample", "samples", "examples")
_PROGRAMS = {"interactor": ("interactor.cpp",), "checker": ("checker.cpp", "check.cpp")}


def recognises(tree: Tree) -> bool:
    named = (_statement_file(tree) or "").lower().partition(".")[0] in _STATEMENTS
    return named or bool(_inputs(tree))


def is_complete_problem(tree: Tree) -> bool:
    """Whether this is surely a problem, and not a problem's folder of tests with a README."""
    return tree.name.lower() not in _TEST_FOLDERS and bool(_statement_file(tree) and _inputs(tree))


def read(tree: Tree, cache: Cache) -> ContestProblem:
    tree.refuse_links(r".*")
    title, page, notes = read_statement(tree, _statement_file(tree))
    page, limits = split_limits(page)
    for resource in ("time", "memory"):
        if resource not in limits and (line := unread_limit(page, resource)):
            raise UpsolveError(
                f"{tree.where}/{_statement_file(tree)}: the line {line!r} is not clear.",
                "Write `Time limit: 1.5 s` and `Memory limit: 256 MB`, each on a line of its own.",
            )
    if "time" not in limits:
        notes += (default_note("time", f"{DEFAULT_TIME_S:g} s"),)
    if "memory" not in limits:
        notes += (default_note("memory", f"{DEFAULT_MEMORY_MB} MB"),)

    if not (inputs := _inputs(tree)):
        raise UpsolveError(f"{tree.where}: problem {tree.name} has no tests.", LAYOUT)

    interactive = "interactor.cpp" in tree
    spelling = {name.lower(): name for name in tree}
    tests, examples = [], []
    for name in inputs:
        stem = name[: -len(".in")]
        options = (stem + ".ans", stem + ".out")
        answer = next(
            (spelling[option.lower()] for option in options if option.lower() in spelling), ""
        )
        if not answer and not interactive:
            raise UpsolveError(f"{tree.where}/{name} has no `.out` or `.ans` file beside it.")
        # An interactor's input is secret even in a sample.
        example = _is_example(name) and not interactive
        expected = tree.put_test(answer, cache) if answer else cache.put(b"")
        tests.append(Case(stem, tree.put_test(name, cache), expected, example))
        if example:
            examples.append((tree.text(name), tree.text(answer)))

    return ContestProblem(
        id=tree.name,
        title=title or tree.name,
        statement=without_examples(page, examples),
        notes=notes,
        unsupported=_unsupported(tree),
        time_limit=quantity(limits.get("time", DEFAULT_TIME_S), SECONDS, tree.where),
        memory_mb=mebibytes(limits.get("memory", DEFAULT_MEMORY_MB), tree.where),
        tests=tuple(tests),
        checker=_checker(tree, cache),
        examples=tuple(examples),
    )


def _statement_file(tree: Tree) -> str | None:
    """The statement: a file with a usual name, else the only one of the most readable kind."""
    files = [PurePosixPath(name) for name in tree.children() if name in tree]
    kinds = [[file for file in files if file.suffix.lower() == suffix] for suffix in SUFFIXES]
    for stems in (_STATEMENTS, ("readme",)):
        named = [file for kind in kinds for file in kind if file.stem.lower() in stems]
        if named:
            return named[0].name
    return next((kind[0].name for kind in kinds if len(kind) == 1), None)


def _inputs(tree: Tree) -> list[str]:
    names = (name for name in tree if name.lower().endswith(".in"))
    return sorted(names, key=lambda name: (not _is_example(name), natural_order(name[:-3])))


def _is_example(name: str) -> bool:
    return any(part.startswith(("sample", "example")) for part in name.lower().split("/"))


def _program(tree: Tree, role: str) -> str | None:
    return next((name for name in _PROGRAMS[role] if name in tree), None)


def _unsupported(tree: Tree) -> str:
    """Why a checker or interactor cannot be used. Ignoring it would reject right answers."""
    for name in tree.children():
        role = PurePosixPath(name).stem.lower()
        if role in _PROGRAMS and language_of(name) and not _program(tree, role):
            return f"its {name} cannot be used: a plain folder needs a testlib {role}.cpp"
    return ""


def _checker(tree: Tree, cache: Cache) -> Checker:
    sources = [name for role in _PROGRAMS if (name := _program(tree, role))]
    if not sources:
        return Tokens()
    headers = [name for name in tree.children() if name in tree and name.endswith((".h", ".hpp"))]
    programs = tuple(
        {name: cache.put(tree.text(name).encode()) for name in (source, *headers)}
        for source in sources
    )
    return Validator("testlib", programs, interactive="interactor.cpp" in tree)
