"""ICPC problem packages: legacy, 2023-07-draft and 2025-09, with DOMjudge's additions."""

import re

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.problems import ContestProblem, TimeRule
from upsolve.data.readers.contest.common import (
    SECONDS,
    default_note,
    mebibytes,
    quantity,
    with_scoring,
)
from upsolve.data.readers.contest.kattis.cases import examples, interactions, read_cases
from upsolve.data.readers.contest.kattis.package import Package
from upsolve.data.readers.contest.kattis.scoring import read_scoring
from upsolve.data.readers.contest.kattis.submissions import read_submissions
from upsolve.data.readers.contest.kattis.unused import refuse_misnamed_files, unused_files
from upsolve.data.readers.contest.kattis.validators import custom_validator, included
from upsolve.data.readers.contest.programs import Unsupported
from upsolve.data.readers.contest.statements import SUFFIXES, Beside, Statement, read_statement
from upsolve.data.readers.tree import Tree

_FALLBACK_TIME_S = 10.0  # DOMjudge's
_KINDS = ("pass-fail", "scoring", "interactive", "multi-pass")
_STATEMENT = re.compile(r"((?:problem_)?statement/)?(?:problem|statement)(?:\.([\w-]+))?(\.[a-z]+)")


def recognises(tree: Tree) -> bool:
    if "problem.yaml" in tree or "domjudge-problem.ini" in tree:
        return True
    return any(name.startswith("data/secret/") and name.endswith(".ans") for name in tree)


def read(tree: Tree, cache: Cache, beside: Beside) -> ContestProblem:
    package = Package.load(tree)
    settings = package.settings
    statement = _statement(package, beside)
    problem = ContestProblem(
        id=tree.name,
        title=_title(package) or statement.title or tree.name,
        statement=statement.text,
        released_statement=statement.released_if_other,
        categories=_keywords(settings.keywords),
        notes=statement.notes + package.notes,
        time_limit=_time_limit(package),
        memory_mb=mebibytes(settings.limits.memory, package.row.at("limits", "memory")),
        output_mb=mebibytes(settings.limits.output, package.row.at("limits", "output")),
        tests=(),
    )
    graded = False
    try:
        refuse_misnamed_files(tree)
        _refuse_unsupported(package)
        checker, tests, unsupported = read_cases(package, custom_validator(package, cache), cache)
        problem = replace(problem, checker=checker, tests=tests, examples=examples(package))
        problem = replace(problem, unsupported=unsupported, included=included(package, cache))
        if "scoring" in package.kinds and tests:
            scoring, graded = read_scoring(package, [case.name for case in tests], checker, cache)
            problem = with_scoring(problem, scoring)
        problem = replace(problem, notes=problem.notes + unused_files(package, problem))
    except Unsupported as reason:
        problem = replace(problem, unsupported=str(reason))
    solutions, skipped = read_submissions(package, cache, problem.scoring, graded)
    if isinstance(problem.time_limit, TimeRule) and not any(
        solution.sets_time_limit for solution in solutions
    ):
        note = default_note("time", f"{_FALLBACK_TIME_S:g} s: no accepted solution can set it")
        problem = replace(problem, time_limit=_FALLBACK_TIME_S, notes=(*problem.notes, note))
    return replace(problem, solutions=solutions, notes=problem.notes + skipped)


def _statement(package: Package, beside: Beside) -> Statement:
    tree, name = package.tree, _statement_file(package.tree)
    statement = read_statement(tree, name)
    if not name or name.endswith(".pdf"):
        statement = beside(tree.name) or statement
    marks = r"\{\{(nextsample|remainingsamples)\}\}\n?"
    statement = statement.edited(lambda text: re.sub(marks, "", package.fill(text)))
    statement = statement.without_limits()
    text, released = statement.text, statement.released
    if text and package.has_dialogues:
        text += interactions(tree, package.multi_pass)
    if released and package.interactive:
        released += interactions(tree, multi_pass=False)
    return statement._replace(text=text, released=released)


def _title(package: Package) -> str:
    name = package.settings.name
    if isinstance(name, dict):
        name = name.get("en") or next(iter(name.values()), "")
    return str(name or package.domjudge.fields.get("name", "")).strip()


def _keywords(keywords: str | list[str]) -> tuple[str, ...]:
    if isinstance(keywords, str):
        keywords = keywords.split("," if "," in keywords else None)
    return tuple(word.strip() for word in keywords if word.strip())


def _statement_file(tree: Tree) -> str | None:
    """The best statement file: not a PDF if possible, then English, then the most readable."""
    ranked = [
        (match[3] == ".pdf", (match[2] or "en")[:2] != "en", SUFFIXES.index(match[3]), name)
        for name in tree
        if (match := _STATEMENT.fullmatch(name)) and match[3] in SUFFIXES
    ]
    return min(ranked)[-1] if ranked else None


def _time_limit(package: Package) -> float | TimeRule:
    tree, limits = package.tree, package.settings.limits
    stated = {
        package.row.at("limits", "time_limit"): limits.time_limit,
        package.domjudge.at("timelimit"): package.domjudge.fields.get("timelimit"),
        f"{tree.where}/.timelimit": tree.text(".timelimit").strip()
        if ".timelimit" in tree
        else None,
    }
    for where, seconds in stated.items():
        if seconds:
            return quantity(seconds, SECONDS, where)
    factors = (
        limits.time_multipliers.ac_to_time_limit,
        limits.time_multiplier,
        5.0 if package.legacy else 2.0,
    )
    factor = next(factor for factor in factors if factor is not None)
    margin = None if package.legacy else limits.time_multipliers.time_limit_to_tle
    return TimeRule(factor, limits.time_resolution, margin)


def _refuse_unsupported(package: Package) -> None:
    if "submit-answer" in package.kinds:
        raise Unsupported(
            "submit-answer problems are not supported, as a model's answer is always a program."
            " Remove that type to have a program write the outputs"
        )
    if kinds := sorted(package.kinds - set(_KINDS)):
        raise Unsupported(
            f"{' '.join(kinds)} problems are not supported. The known types are {', '.join(_KINDS)}"
        )
    if any(name.startswith("data/") and ".files/" in name for name in package.tree):
        raise Unsupported(
            "problems whose tests come with extra files are not supported. Move what `.files`"
            " holds into the tests' input, or into include/"
        )
    for key in ("special_compare", "special_run"):
        if (program := package.domjudge.fields.get(key)) and not package.validator_folder:
            raise Unsupported(
                f"its {key} program, {program}, is not in the package. Put it in output_validators/"
            )
