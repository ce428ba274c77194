"""Contest problems in any of the known formats, recognised from their content."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import ContestProblem, with_unique_ids
from upsolve.data.readers.contest import (
    ccb,
    codecontests,
    icpc_eval,
    ioi,
    kattis,
    livecodebench,
    plain,
    polygon,
    training,
)
from upsolve.data.readers.contest.common import checked
from upsolve.data.readers.contest.statements import SUFFIXES, USUAL_NAMES, Beside, statement_beside
from upsolve.data.readers.contest.training import apps, open_r1
from upsolve.data.readers.contest.training.rows import is_not_code
from upsolve.data.readers.rows import Row, data_files, read_rows
from upsolve.data.readers.tree import ARCHIVES, Tree, is_zip, open_tree, tree_of
from upsolve.data.text import count

# Each format with the keys that only its rows have. A new one is a module and a line here.
_ROW_FORMATS = (
    ("CCB", ("problem_statement", "test_cases"), ccb.read),
    ("ICPC-Eval", ("description", "test_cases"), icpc_eval.read),
    ("LiveCodeBench", ("question_content", "public_test_cases"), livecodebench.read),
    ("CodeContests", ("description", "public_tests"), codecontests.read),
)
_ALL_ROW_FORMATS = (*_ROW_FORMATS, *training.ROW_FORMATS)
_PACKAGE_FORMATS = (kattis, ioi, polygon)
_PACKAGE_FILES = ("problem.yaml", "problem.json", "problem.xml")


def read_problems(path: Path, cache: Cache) -> Iterator[ContestProblem]:
    """Stream the problems at `path`, putting their tests and programs into the cache."""
    try:
        yield from with_unique_ids(_read_path(path, cache))
    except OSError as error:
        raise UpsolveError(f"{error.filename or path}: {error.strerror or error}.") from None


def _read_path(path: Path, cache: Cache) -> Iterator[ContestProblem]:
    if path.is_dir() or is_zip(path):
        found = False
        beside = partial(statement_beside, tree_of(statements_beside(path)), True)
        with open_tree(path) as tree:
            for problem in _read_tree(tree, cache, beside, follow=path if path.is_dir() else None):
                found = True
                yield problem
        if found:
            return
        if not (path.is_dir() and data_files(path)):
            raise UpsolveError(
                f"{path} holds no data files, no problem package and no `.in` files.", plain.LAYOUT
            )
    yield from _read_rows(path, cache)


def _read_rows(path: Path, cache: Cache) -> Iterator[ContestProblem]:
    """Each problem is held back for a row, so that the last can tell of the rows left out."""
    latest, others = None, 0
    for row in problem_rows(path):
        if is_not_code(row):
            others += 1
            continue
        if latest:
            yield latest
        latest = read_row(row, cache)
        if row.has("official_tests"):
            latest = open_r1.with_generated_tests(latest, path, cache)
        del row  # it may be large, and the next is about to be read
    left_out = f"{count(others, 'row')} whose `ability` is not code"
    if latest is None:
        raise UpsolveError(f"{path} holds only {left_out}.")
    yield replace(latest, notes=(*latest.notes, f"left out {left_out}")) if others else latest


def problem_rows(path: Path) -> Iterator[Row]:
    """The rows of a file, or of those files in a folder that hold problems."""
    return read_rows(
        path, lambda row: is_known(row) or any(row.has(keys[0]) for _, keys, _ in _ROW_FORMATS)
    )


def is_known(row: Row) -> bool:
    return any(row.has(*keys) for _, keys, _ in _ALL_ROW_FORMATS)


def read_row(row: Row, cache: Cache) -> ContestProblem:
    for _, keys, read in _ALL_ROW_FORMATS:
        if row.has(*keys):
            return checked(read(row, cache), row.where)
    known = "; ".join(f"{' and '.join(keys)} ({name})" for name, keys, _ in _ALL_ROW_FORMATS)
    partly_present = [keys for _, keys, _ in _ALL_ROW_FORMATS if any(map(row.has, keys))]
    hint = row.misspelling(*(key for keys in partly_present for key in keys))
    raise UpsolveError(
        f"{row.where}: this is not a contest problem in a known format.",
        f"{hint} A row needs the keys {known}.".lstrip(),
    )


def statements_beside(path: Path) -> list[Path]:
    """The files next to a package that may be its statement."""
    if not _is_package(path := path.absolute()):
        return []
    try:
        others = sorted(other for other in path.parent.iterdir() if other != path)
    except OSError:
        return []
    files = [other for other in others if other.suffix.lower() in SUFFIXES and other.is_file()]
    own_name = re.sub(r"(?i)-cms$|-\d+\$\w+$", "", path.stem if path.is_file() else path.name)
    named = [file for file in files if file.name.lower().startswith(own_name.lower())]
    usual = [file for file in files if file.stem.lower() in (*USUAL_NAMES, "en")]
    return named + (usual if usual and not any(map(_is_package, others)) else [])


def _is_package(path: Path) -> bool:
    if path.name.lower().endswith(ARCHIVES):
        return True
    return any(os.path.exists(path / name) for name in _PACKAGE_FILES)


def _read_tree(
    tree: Tree, cache: Cache, beside: Beside, follow: Path | None = None
) -> Iterator[ContestProblem]:
    """The problems in a tree. Links are followed only in `follow`, the folder the user named."""
    if package := next((each for each in _PACKAGE_FORMATS if each.recognises(tree)), None):
        yield checked(package.read(tree.with_links_resolved(), cache, beside), tree.where)
    elif plain.recognises(tree) and not _holds_problems(tree) and not _only_wraps_archive(tree):
        yield checked(plain.read(tree.with_links_resolved(), cache), tree.where)
    elif apps.recognises(tree):
        yield checked(apps.read_folder(tree.with_links_resolved(), cache), tree.where)
    else:
        folders, children = tree.folders(), tree.children()
        archives = {name for name in children if name.lower().endswith(ARCHIVES)}
        if len(children) > 1:  # a folder that only wraps a package hands on what is beside it
            is_alone = len({*folders, *archives}) == 1
            beside = partial(statement_beside, tree, is_alone)
        for name in children:
            if name in folders:
                yield from _read_tree(folders[name], cache, beside)
            elif name in tree.files and name in archives:
                with tree.open_archive(name) as archive:
                    yield from _read_tree(archive, cache, beside)
            elif follow and (name in archives or (follow / name).is_dir()):
                with open_tree(follow / name) as linked:
                    yield from _read_tree(linked, cache, beside)


def _holds_problems(tree: Tree) -> bool:
    """Tells a folder of problems from one problem with its tests in subfolders."""
    return any(
        any(each.recognises(folder) for each in _PACKAGE_FORMATS)
        or plain.is_complete_problem(folder)
        or _holds_problems(folder)
        for folder in tree.folders().values()
    )


def _only_wraps_archive(tree: Tree) -> bool:
    """Whether it is a statement beside a zipped package, with no tests of its own."""
    archives = [
        name for name in tree.children() if name in tree.files and name.lower().endswith(ARCHIVES)
    ]
    if len(archives) != 1 or plain.is_complete_problem(tree):
        return False
    with tree.open_archive(archives[0]) as archive:
        return any(name.rpartition("/")[2] in _PACKAGE_FILES for name in archive)
