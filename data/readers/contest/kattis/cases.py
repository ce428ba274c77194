"""A package's tests, with the validator flags that each inherits from its groups."""

import functools
from itertools import product
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Case, Checker, Validator
from upsolve.data.readers.contest.kattis.package import Package, words
from upsolve.data.readers.contest.kattis.validators import default_validator
from upsolve.data.readers.tree import Tree


class _Group(Struct):
    output_validator_args: str | list[str] | None = None
    output_validator_flags: str | list[str] | None = None
    args: str | list[str] = ""


def read_cases(
    package: Package, validator: Validator | None, cache: Cache
) -> tuple[Checker, tuple[Case, ...], str]:
    """The problem's checker, its tests, and the reason if they cannot be run."""
    tree, has_dialogues = package.tree, package.has_dialogues
    settings = functools.cache(package.yaml)

    @functools.cache
    def group(file: str) -> _Group:
        return settings(file).parse(_Group, options=True)

    def own_flags(files: list[str]) -> tuple[tuple[str, ...], str]:
        """The flags of the nearest file that has any, and where they are."""
        for file, key in product(files, ("output_validator_args", "output_validator_flags")):
            if (flags := getattr(group(file), key)) is not None:
                return words(flags), settings(file).at(key)
        return (), ""

    def checker(files: list[str]) -> Checker:
        shared, (own, where) = words(package.settings.validator_flags), own_flags(files)
        if validator:
            return replace(validator, args=shared + own)
        inherited = default_validator(shared, package.row.at("validator_flags"))
        return default_validator(own, where, inherited)

    default = checker(_settings_files(tree, "data/"))
    tests, unsupported = [], ""
    for stem in _stems(tree):
        if f"{stem}.ans" not in tree and not (package.interactive or package.multi_pass):
            raise UpsolveError(f"{tree.where}/{stem}.in has no `.ans` file beside it.")
        files = _settings_files(tree, stem)
        if any(group(file).args for file in files):
            unsupported = (
                "problems that pass arguments to a submission are not supported. Move `args` into"
                " the tests' input"
            )
        own = checker(files)
        # An interactor's input is secret even in a sample, and so is one with an `.in.statement`.
        secret = has_dialogues or f"{stem}.in.statement" in tree
        case = Case(
            name=stem.removeprefix("data/"),
            input=tree.put_test(f"{stem}.in", cache),
            answer=tree.put_test(f"{stem}.ans", cache) if f"{stem}.ans" in tree else cache.put(b""),
            example=stem.startswith("data/sample/") and not secret,
            checker=None if own == default else own,
        )
        tests.append(case)
    return default, tuple(tests), unsupported


def examples(package: Package) -> tuple[tuple[str, str], ...]:
    samples = package.tree.folder("data/sample")
    inputs = (".in.statement",) if package.has_dialogues else (".in.statement", ".in")
    stems = {name.removesuffix(end) for name in samples for end in inputs if name.endswith(end)}

    def shown(stem: str, *suffixes: str) -> str:
        return next((samples.text(stem + end) for end in suffixes if stem + end in samples), "")

    return tuple(
        (shown(stem, *inputs), shown(stem, ".ans.statement", ".out", ".ans"))
        for stem in sorted(stems)
    )


def interactions(tree: Tree, multi_pass: bool) -> str:
    """The sample interactions, as a section to end the statement with."""
    samples = tree.folder("data/sample")
    logs = [samples.text(name).rstrip() for name in samples if name.endswith(".interaction")]
    if not logs:
        return ""
    legend = (
        "Your program reads the lines marked `<` and writes those marked `>`, without the marks."
    )
    if multi_pass and any("---" in log.split("\n") for log in logs):
        legend += " At a line `---` it is started again, and remembers nothing."
    return f"\n\n## Sample interaction\n\n{legend}" + "".join(
        f"\n\n```\n{log}\n```" for log in logs
    )


def _stems(tree: Tree) -> list[str]:
    """The tests' paths without `.in`, in the order in which a jury runs them."""
    folders = ("data/sample/", "data/secret/")
    tree.refuse_links(r"data(/(sample|secret)(/.*)?)?")
    stems = [name[:-3] for name in tree if name.startswith(folders) and name.endswith(".in")]
    return sorted(stems, key=lambda stem: stem.split("/"))


def _settings_files(tree: Tree, stem: str) -> list[str]:
    """The YAML files that apply to a test, the nearest first."""
    path = PurePosixPath(f"{stem}.yaml")
    kinds = ("test_group.yaml", "testdata.yaml")
    files = [str(path), *(f"{folder}/{kind}" for folder in path.parents for kind in kinds)]
    return [file for file in files if file in tree]
