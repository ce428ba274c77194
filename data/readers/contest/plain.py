"""A plain folder: a statement, tests in any usual layout, and perhaps a checker."""

import re
from pathlib import PurePosixPath

from msgspec.structs import replace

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
from upsolve.data.readers.contest.pairing import TEST_FOLDERS, Pairing, is_example, pair_tests
from upsolve.data.readers.contest.programs import HEADERS, Unsupported, stored_sources, with_headers
from upsolve.data.readers.contest.statements import (
    USUAL_NAMES,
    read_statement,
    split_limits,
    statement_file,
    unread_limit,
    without_examples,
)
from upsolve.data.readers.tree import Tree
from upsolve.data.text import count

LAYOUT = "A problem's folder holds statement.md, and tests such as 1.in with 1.out or 1.ans."

# What a jury's program, or the folder that holds it, is called.
_ROLES = {
    "interactor": re.compile(r".*interactor.*|interact(ion|ive)?"),
    "checker": re.compile(
        r".*checker.*|check|chk|cor|spj|(special[-_]?)?judge|scorer|verifier|compare|correttore"
        r"|output[-_]?(validators?|check)|check[-_]?(output|answer)"
    ),
    "grader": re.compile(r"(.*[-_])?graders?|stub|manager"),
}
_SOLUTION_FOLDERS = ("solutions", "submissions")
_PREFERRED = ("interactor.cpp", "checker.cpp", "check.cpp")
_NOT_PROGRAMS = (*HEADERS, ".md", ".txt", ".tex", ".pdf", ".in", ".out", ".ans", ".log")
_CONFIGURATION = re.compile(
    r"(task|problem|config|init|subtasks?|testdata|test_group|limits|groups|scores?|scoring)"
    r"\.(ya?ml|json|toml|xml|conf|cfg|ini|properties)|info\.toml|gen/gen|\.timelimit",
    re.IGNORECASE,
)
# Files that may hold several tests.
_PACKED_TESTS = re.compile(
    r".*\.(zip|tar|tgz|gz|bz2|xz|zst|7z|rar)"
    r"|(.*/)?[^/]*(test|case|input|output|answer)[^/]*\.(jsonl?|ya?ml|toml|xml|csv|parquet)",
    re.IGNORECASE,
)
_COMPRESSED_TEST = re.compile(r".*\.(in|out|ans)\.(gz|bz2|xz|zst)", re.IGNORECASE)
_MAY_CHECK = re.compile(r"check|chk|judge|valid|verif|eval|tester|scor|compar", re.IGNORECASE)
_MAY_CONFIGURE = re.compile(
    r".*\.(json|ya?ml|toml|xml|conf|cfg|ini)|(config|limits|subtasks?|groups|scor\w+|points)\.txt",
    re.IGNORECASE,
)


def recognises(tree: Tree) -> bool:
    if (statement_file(tree) or "").lower().partition(".")[0] in USUAL_NAMES:
        return True
    if any(name.lower().endswith(".in") for name in tree):
        return True
    data_files = (name for name in tree if not _CONFIGURATION.fullmatch(name))
    has_rows = any(re.search(r"(?i)\.(jsonl?|ndjson|parquet)(\.gz)?$", name) for name in data_files)
    return not has_rows and any(pair.answer for pair in pair_tests(tree).pairs)


def is_complete_problem(tree: Tree) -> bool:
    """Whether this is surely a problem, and not a problem's folder of tests with a README."""
    if tree.name.lower() in TEST_FOLDERS or not _statement_file(tree):
        return False
    return any(pair.answer or pair.input.lower().endswith(".in") for pair in _pairing(tree).pairs)


def read(tree: Tree, cache: Cache) -> ContestProblem:
    tree.refuse_links(r".*")
    statement = read_statement(tree, _statement_file(tree))
    page, limits = split_limits(statement.text)
    statement, notes = statement.without_limits(), statement.notes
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

    pairing = _pairing(tree)
    interactive = bool(_files_of(tree, "interactor"))
    tests, examples, released_examples = [], [], []
    for name, test_input, answer in pairing.pairs:
        if not answer and not interactive and test_input.lower().endswith(".in"):
            raise UpsolveError(f"{tree.where}/{test_input} has no `.out` or `.ans` file beside it.")
        # An interactor's input is secret even in a sample.
        example = is_example(test_input) and not interactive and bool(answer)
        expected = tree.put_test(answer, cache) if answer else cache.put(b"")
        tests.append(Case(name, tree.put_test(test_input, cache), expected, example))
        if example:
            examples.append((tree.text(test_input), tree.text(answer)))
            released_examples += examples[-1:] * test_input.lower().endswith(".in")
    statement = statement._replace(
        text=without_examples(statement.text, examples),
        released=without_examples(statement.released, released_examples),
    )
    problem = ContestProblem(
        id=tree.name,
        title=statement.title or tree.name,
        statement=statement.text,
        released_statement=statement.released_if_other,
        notes=notes,
        time_limit=quantity(limits.get("time", DEFAULT_TIME_S), SECONDS, tree.where),
        memory_mb=mebibytes(limits.get("memory", DEFAULT_MEMORY_MB), tree.where),
        tests=tuple(tests),
        examples=tuple(examples),
    )
    try:
        _refuse_unused_files(tree, pairing, interactive)
        notes += _passed_over(tree, pairing)
        problem = replace(problem, checker=_checker(tree, cache), notes=notes)
    except Unsupported as reason:
        return replace(problem, unsupported=str(reason))
    if not tests:
        raise UpsolveError(f"{tree.where}: problem {tree.name} has no tests.", LAYOUT)
    return problem


def _statement_file(tree: Tree) -> str | None:
    name = statement_file(tree)
    is_test = name and PurePosixPath(name).stem.lower() not in (*USUAL_NAMES, "readme")
    if is_test and any(name in pair[1:] for pair in pair_tests(tree).pairs if pair.answer):
        return None
    return name


def _pairing(tree: Tree) -> Pairing:
    statement = _statement_file(tree)
    return pair_tests(name for name in tree if name != statement)


def _files_of(tree: Tree, role: str) -> list[str]:
    """The files whose names, or whose folder's, give them this role."""
    found = []
    for name in tree:
        path = PurePosixPath(name.lower())
        if path.suffix in _NOT_PROGRAMS or path.name == "makefile":
            continue
        is_solution = path.parts[0] in _SOLUTION_FOLDERS
        in_its_folder = _ROLES[role].fullmatch(path.parts[0]) and language_of(name)
        if in_its_folder or (_ROLES[role].fullmatch(path.stem) and not is_solution):
            found.append(name)
    return found


def _program(tree: Tree, role: str) -> list[str]:
    """The files of the checker or the interactor, if there is one."""
    files = _files_of(tree, role)
    if role == "checker":
        files = [name for name in files if name not in _files_of(tree, "interactor")]
    sources = [name for name in files if language_of(name)]
    if files and not sources:
        raise Unsupported(
            f"its {files[0]} is not the source of a program in C++, C, Python, Java or Rust."
            f" Give the {role} in one of those"
        )
    if preferred := [name for name in _PREFERRED if name in sources]:
        sources = preferred[:1]
    is_one_folder = len({name.partition("/")[0] for name in sources}) == 1
    if len(sources) > 1 and not is_one_folder:
        raise Unsupported(f"{' and '.join(sources)} both look like its {role}. Remove one")
    return [*with_headers(tree, sources[0], "."), *sources[1:]] if sources else []


def _checker(tree: Tree, cache: Cache) -> Checker:
    """A checker is given testlib's convention here. The judge finds the real one by trying."""
    interactor, checker = _program(tree, "interactor"), _program(tree, "checker")
    if not (interactor or checker):
        return Tokens()
    programs = (stored_sources(tree, files, cache) for files in (interactor, checker) if files)
    return Validator("testlib", tuple(programs), interactive=bool(interactor))


def _refuse_unused_files(tree: Tree, pairing: Pairing, interactive: bool) -> None:
    """Refuse files that cannot be used, if judging without them could give wrong verdicts."""
    if graders := _files_of(tree, "grader"):
        raise Unsupported(
            f"its {graders[0]} looks like a grader, which a plain folder cannot use. Give the task"
            " in CMS's or TPS's layout with its problem.json, or remove the file"
        )
    if settings := [name for name in tree if _CONFIGURATION.fullmatch(name)]:
        raise Unsupported(
            f"its {settings[0]} looks like a task's configuration in a format that is not read."
            " Convert the task to a Kattis, Polygon or CMS package, or remove the file to have"
            " every test judged as pass or fail"
        )
    only_examples = all(is_example(pair.input) for pair in pairing.pairs)
    for name in _packed_tests(tree, pairing):
        if only_examples or _COMPRESSED_TEST.fullmatch(name):
            raise Unsupported(
                f"its {name} looks like an archive of tests. Unpack it into files like 1.in and"
                " 1.out, or move it away"
            )
    inputs = {pair.input for pair in pairing.pairs} if interactive else set()
    unpaired = [name for name in pairing.unpaired if name not in inputs]
    if only_examples and len(pairing.doubtful) > 1:  # they may be all of its hidden tests
        unpaired += pairing.doubtful
    if unpaired:
        more = f" and {count(len(unpaired) - 3, 'more file')}" if len(unpaired) > 3 else ""
        raise Unsupported(
            f"no input and answer could be paired for {', '.join(unpaired[:3])}{more}. Name tests"
            " like 1.in and 1.out, or move away the files that are not tests"
        )


def _packed_tests(tree: Tree, pairing: Pairing) -> list[str]:
    paired = {name for pair in pairing.pairs for name in (pair.input, pair.answer)}
    return [name for name in tree if _PACKED_TESTS.fullmatch(name) and name not in paired]


def _passed_over(tree: Tree, pairing: Pairing) -> tuple[str, ...]:
    """A note for each unused file that might have changed a verdict."""
    why = dict.fromkeys(pairing.doubtful, "is not used as a test: nothing pairs with it")
    why |= dict.fromkeys(_packed_tests(tree, pairing), "is not unpacked")
    checker = _program(tree, "checker")
    used = {*checker, *_program(tree, "interactor"), *(n for pair in pairing.pairs for n in pair)}
    for name in tree:
        path = PurePosixPath(name)
        if name in used or name in why or path.parts[0].lower() in _SOLUTION_FOLDERS:
            continue
        if _MAY_CONFIGURE.fullmatch(name) and "/" not in name:
            why[name] = "is not read. Limits belong in the statement"
        elif not (language_of(name) and _MAY_CHECK.search(path.stem)):
            continue
        elif "valid" in path.stem.lower():
            why[name] = "is taken to check inputs. If it checks outputs, call it checker"
        elif checker:
            why[name] = f"is not used: the checker is {next(filter(language_of, checker))}"
        else:
            why[name] = "is not used. If it checks outputs, call it checker"
    return tuple(f"{name} {reason}" for name, reason in why.items())
