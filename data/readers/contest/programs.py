"""What the readers of packages share: a jury's checkers, graders, solutions and settings."""

import re
import sys
from collections.abc import Iterable, Mapping
from io import BufferedReader, BytesIO
from itertools import islice, product
from pathlib import PurePosixPath

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_of
from upsolve.data.problems import Digest, IncludedCode
from upsolve.data.readers.json_rows import JsonRows
from upsolve.data.readers.key_lines import json_key_lines
from upsolve.data.readers.rows import Row
from upsolve.data.readers.tree import Tree
from upsolve.data.text import decoded
from upsolve.data.verdicts import Verdict

MAX_SETTINGS_BYTES = 8 << 20  # of a package's JSON or XML file
HEADERS = (".h", ".hh", ".hpp")
CRASHES = (Verdict.RE, Verdict.MLE, Verdict.OLE)
FAILURES = (Verdict.WA, Verdict.TLE, *CRASHES)
ANY_VERDICT = (Verdict.AC, *FAILURES)

_DECLARATION = re.compile(r"^[^#/\n(]*?\b(\w+)\s*\([^;{}]*\)\s*;", re.MULTILINE)


class Unsupported(Exception):
    """Raised with what a package needs that upsolve lacks, and what its user can do."""


def json_row(tree: Tree, name: str) -> Row:
    """A package's file of settings."""
    where, content = f"{tree.where}/{name}", tree.read(name, MAX_SETTINGS_BYTES)
    rows = JsonRows(BufferedReader(BytesIO(content)), where, MAX_SETTINGS_BYTES)
    match list(islice(rows, 2)):
        case [(fields, _)]:
            return Row(fields, where, json_key_lines(decoded(content, where)))
    raise UpsolveError(f"{where}: expected one JSON object.")


def refuse_other_case(tree: Tree, *patterns: str) -> None:
    """Refuse a file that only its letter case keeps from matching a name that a format reads."""
    for name, pattern in product(tree, patterns):
        if re.fullmatch(pattern, name, re.IGNORECASE) and not re.fullmatch(pattern, name):
            raise Unsupported(f"its {name} would not be read. Write that name in lower case")


def stored_sources(tree: Tree, names: Iterable[str], cache: Cache) -> dict[str, Digest]:
    """Source files by their base names."""
    return {PurePosixPath(name).name: cache.put(tree.text(name).encode()) for name in names}


def with_headers(tree: Tree, source: str, *folders: str) -> list[str]:
    """The headers in these folders and then beside a source file, and that file."""
    own = str(PurePosixPath(source).parent)
    headers = [name for name in tree if name.endswith(HEADERS)]
    return [
        *(
            name
            for folder in (*folders, own)
            for name in headers
            if str(PurePosixPath(name).parent) == folder
        ),
        source,
    ]


def included_code(
    language: str,
    texts: Mapping[str, bytes],
    cache: Cache,
    task: str = "solution",
    grader: str = "grader",
) -> IncludedCode:
    """The jury's files for one language, with the name under which they expect the answer."""
    sources = {
        name: text.decode(errors="replace")
        for name, text in texts.items()
        if language_of(name) == language
    }
    files = {name: cache.put(text) for name, text in texts.items()}
    main = next((name for name in sources if _starts(language, name, sources[name], grader)), "")
    if not main:
        return IncludedCode(files)
    present = {PurePosixPath(name).stem for name in texts}
    headers = {
        name: text.decode(errors="replace").strip()
        for name, text in texts.items()
        if name.endswith(HEADERS)
    }
    answer, functions = _expected_names(language, sources[main], present, task)
    functions = functions or _DECLARATION.findall("\n".join(headers.values()))
    starter = "\n\n".join(
        f'#include "{name}"\n/* which holds:\n{_uncommented(text)}\n*/'
        for name, text in headers.items()
    )
    if language not in ("cpp", "c") or not starter:
        mark = "#" if language == "python" else "//"
        starter = f"{mark} This file is {answer}."
    advice = "The judge's own code calls your functions, so write no main and read no input."
    starter += f"\n{'#' if language == 'python' else '//'} {advice}"
    return IncludedCode(files, answer, main, tuple(dict.fromkeys(functions)), starter)


def _starts(language: str, name: str, source: str, grader: str) -> bool:
    """Whether one of the jury's files is the program's entry, and not a library."""
    if language == "python":
        return PurePosixPath(name).stem in ("main", "__main__", "grader", "stub", "driver", grader)
    return bool(re.search(r"\b(?:int|void|signed|int32_t|fn|auto)\s+main\s*\(", source))


def _expected_names(
    language: str, main: str, present: set[str], task: str
) -> tuple[str, list[str]]:
    """The file that the entry expects an answer in, and the functions that it imports from it."""
    if language == "python":
        imports = re.findall(r"^[ \t]*(?:from (\w+) import (.*)|import ([\w, ]+))", main, re.M)
        for source, names, modules in imports:
            for module in [source] if source else re.findall(r"(?:^|,) *(\w+)", modules):
                if module not in {*sys.stdlib_module_names, *present, "numpy"}:
                    called = re.findall(rf"\b{module}\.(\w+)\(", main)
                    return f"{module}.py", re.findall(r"\w+", names) + called
        return f"{task}.py", []
    if language == "rust":
        modules = [name for name in re.findall(r"\bmod (\w+);", main) if name not in present]
        return f"{(modules or [task])[0]}.rs", []
    for name in re.findall(r'#\s*include\s*"([^"]+)"', main):
        if language_of(name) and PurePosixPath(name).stem not in present:
            return name, []
    name = re.sub(r"\W", "_", task)
    return f"{name}.{language}", []


def _uncommented(header: str) -> str:
    return re.sub(r"/\*(.*?)\*/", r"//\1\n", header, flags=re.DOTALL).strip()
