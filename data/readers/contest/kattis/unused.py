"""A package's files that look as if they decide verdicts, but that its format does not use."""

import re
from pathlib import PurePosixPath

from upsolve.data.languages import language_of
from upsolve.data.problems import ContestProblem, Validator
from upsolve.data.readers.contest.kattis.package import Package, words
from upsolve.data.readers.contest.pairing import pair_tests
from upsolve.data.readers.contest.programs import Unsupported, refuse_other_case
from upsolve.data.readers.tree import Tree

_JUDGED = ("data/sample/", "data/secret/")
_MISNAMED = re.compile(
    r"data/.*\.in\.(gz|bz2|xz|zst)|data/(.*/)?(testdata|test_group)\.yml|problem\.yml"
)
_NAMES_READ = (
    r"problem\.yaml|domjudge-problem\.ini|(output_validators?|include|graders)/.*",
    r"data/(sample|secret)/.*",
    r"data/(.*/)?(testdata|test_group)\.yaml",
)
_FOR_VALIDATORS = re.compile(r"data/((in)?valid|bad)[^/]*/.*")  # they test the jury's programs


def refuse_misnamed_files(tree: Tree) -> None:
    refuse_other_case(tree, *_NAMES_READ)
    if name := next(filter(_MISNAMED.fullmatch, tree), None):
        advice = "End its name in .yaml" if name.endswith(".yml") else "Unpack it"
        raise Unsupported(f"its {name} would not be read. {advice}")


def unused_files(package: Package, problem: ContestProblem) -> tuple[str, ...]:
    """Notes on what is not used. Files that were surely meant to count are refused."""
    tree, notes = package.tree, []
    for name in _unread_tests(tree):
        if name.startswith(_JUDGED):
            raise Unsupported(f"its {name} looks like a test. Name tests like 1.in and 1.ans")
        notes.append(f"{name} is not run, as it is in neither data/sample nor data/secret")
    del notes[1:]
    if not isinstance(problem.checker, Validator):
        for name in tree.children():
            if language_of(name) and PurePosixPath(name).stem.lower() in ("checker", "interactor"):
                raise Unsupported(f"its {name} would not be used. Move it to output_validator/")
        if folder := package.validator_folder:
            notes.append(f"{folder}/ is not used: problem.yaml does not say `validation: custom`")
    if "graders" in tree.children() and not (problem.scoring and problem.scoring.grader):
        notes.append("graders/ is not used: no testdata.yaml says `grading: custom`")
    if "static_validator" in tree.children():
        notes.append("static_validator/ is not run, so a program that it would reject can pass")
    if (languages := words(package.settings.languages)) not in ((), ("all",)):
        notes.append(f"problem.yaml allows only {', '.join(languages)}, which is not enforced")
    return tuple(notes)


def _unread_tests(tree: Tree) -> list[str]:
    names = [name for name in tree if name.startswith("data/")]
    read = {name[:-3] for name in names if name.startswith(_JUDGED) and name.endswith(".in")}
    others = (
        name
        for name in names
        if name.rpartition(".")[0] not in read
        and not (_FOR_VALIDATORS.fullmatch(name) or name.endswith((".statement", ".download")))
    )
    return [pair.input for pair in pair_tests(others).pairs if pair.answer]
