"""Pairs a folder's test inputs with their answers, whatever the layout.

A word such as `in` or `output` in a file's path says which of the two it is. Two files are a pair
if their paths are the same without those words.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from upsolve.data.languages import language_of
from upsolve.data.readers.tree import natural_order

TEST_FOLDERS = ("test", "tests", "testcases", "data", "secret", "sample", "samples", "examples")

_INPUT_WORDS = ("in", "inp", "input", "inputs", "indata", "stdin")
# The preferred first, for a test that has two.
_ANSWER_WORDS = (
    *("ans", "out", "answer", "answers", "output", "outputs", "outp", "sol", "solution"),
    *("expected", "exp", "ok", "res", "result", "stdout", "utdata"),
)
_FILLERS = ("txt", "dat")
_WORDS = re.compile(r"inputs?|outputs?|answers?|(?:(?!input|output|answer)[^\W\d_])+|\d+")
_NOT_TESTS = re.compile(
    r"\.(md|tex|html?|pdf|png|jpe?g|gif|svg|eps|ya?ml|toml|xml|ini|conf|cfg|sh|bat|exe|h|hpp|pas|go"
    r"|js|kt|class|pyc|desc|hint|interaction|zip|gz|tar|7z|rar|log|jsonl|parquet|db|db-\w+)$",
    re.IGNORECASE,
)


class Pair(NamedTuple):
    name: str
    input: str
    answer: str  # empty if it has none


class Pairing(NamedTuple):
    pairs: list[Pair]  # in the order in which they run
    unpaired: list[str]  # files that look like tests, but lack their other half
    doubtful: list[str]  # files that only might be tests


class _File(NamedTuple):
    name: str
    role: str  # the word that makes it an input or an answer, if any
    key: tuple[str, ...]


def pair_tests(names: Iterable[str]) -> Pairing:
    candidates = [name for name in names if not (language_of(name) or _NOT_TESTS.search(name))]
    files = {name: _described(name) for name in candidates}
    pairs = []
    for key in (_beside, lambda file: file.key, _with_plain_numbers):
        for test_input, answers in _matches(files.values(), key):
            pairs.append(Pair(_test_name(test_input.name), test_input.name, answers[0].name))
            for file in (test_input, *answers):
                del files[file.name]
    unpaired, doubtful = [], []
    for file in files.values():
        if _looks_like_test(file):
            unpaired.append(file.name)
            if file.role in _INPUT_WORDS:
                pairs.append(Pair(_test_name(file.name), file.name, ""))
        elif file.role or _is_numbered(file) or _is_in_test_folder(file):
            doubtful.append(file.name)
    if len({pair.name for pair in pairs}) < len(pairs):
        pairs = [pair._replace(name=pair.input) for pair in pairs]
    pairs.sort(key=lambda pair: (not is_example(pair.input), natural_order(pair.name)))
    return Pairing(pairs, unpaired, doubtful)


def is_example(name: str) -> bool:
    parts = name.lower().split("/")
    named = re.match(r"(in|input)[-_.]?(sample|example)", parts[-1])
    return bool(named) or any(part.startswith(("sample", "example")) for part in parts)


def _described(name: str) -> _File:
    *folders, base = name.lower().split("/")
    base = re.sub(r"^([io])(?=\.\d)", lambda match: {"i": "in", "o": "out"}[match[1]], base)
    base = re.sub(r"\.([iao])$", lambda match: ".in" if match[1] == "i" else ".ans", base)
    words = [word for part in (*folders, base) for word in _WORDS.findall(part)]
    roles = (word for word in reversed(words) if word in _INPUT_WORDS or word in _ANSWER_WORDS)
    dropped = (*_INPUT_WORDS, *_ANSWER_WORDS, *_FILLERS)
    return _File(name, next(roles, ""), tuple(word for word in words if word not in dropped))


def _beside(file: _File) -> tuple[str, ...]:
    """The key of the commonest layout, which no other word in the path can confuse."""
    stem, _, suffix = file.name.lower().rpartition(".")
    return (stem,) if suffix in ("in", "ans", "out") else (file.name, "alone")


def _with_plain_numbers(file: _File) -> tuple[str, ...]:
    return tuple(word.lstrip("0") if word.isdecimal() else word for word in file.key)


def _matches(
    files: Iterable[_File], key: Callable[[_File], tuple[str, ...]]
) -> list[tuple[_File, list[_File]]]:
    grouped = defaultdict(list)
    for file in files:
        grouped[key(file)].append(file)
    matches = []
    for group in grouped.values():
        answers = [file for file in group if file.role in _ANSWER_WORDS]
        answers.sort(key=lambda file: _ANSWER_WORDS.index(file.role))
        inputs = [file for file in group if file.role in _INPUT_WORDS]
        inputs = inputs or [file for file in group if not file.role and file.key]  # as Polygon's
        is_clear = len({file.role for file in answers}) == len(answers)
        if len(inputs) == 1 and answers and is_clear:
            matches.append((inputs[0], answers))
    return matches


def _looks_like_test(file: _File) -> bool:
    path = PurePosixPath(file.name.lower())
    is_numbered, in_test_folder = _is_numbered(file), _is_in_test_folder(file)
    if file.role:
        has_suffix = path.suffix in (".in", ".ans", ".out") and path.name != "a.out"
        return has_suffix or is_numbered or in_test_folder
    return is_numbered and (in_test_folder or bool(re.fullmatch(r"(test)?[-_]?\d+", path.stem)))


def _is_numbered(file: _File) -> bool:
    return any(word.isdecimal() for word in file.key)


def _is_in_test_folder(file: _File) -> bool:
    return any(folder in TEST_FOLDERS for folder in file.name.lower().split("/")[:-1])


def _test_name(name: str) -> str:
    return re.sub(r"\.(in|inp|txt|dat)$", "", name, flags=re.IGNORECASE)
