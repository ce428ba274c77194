"""ICPC problem packages: legacy, 2023-07-draft and 2025-09, with DOMjudge's additions."""

import re

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.problems import ContestProblem, TimeRule
from upsolve.data.readers.contest.common import SECONDS, default_note, mebibytes, quantity
from upsolve.data.readers.contest.kattis.cases import examples, interactions, read_cases
from upsolve.data.readers.contest.kattis.package import Package
from upsolve.data.readers.contest.kattis.submissions import read_submissions
from upsolve.data.readers.contest.kattis.validators import custom_validator
from upsolve.data.readers.contest.statements import SUFFIXES, read_statement, split_limits
from upsolve.data.readers.tree import Tree

_FALLBACK_TIME_S = 10.0  # DOMjudge's
_STATEMENT = re.compile(r"((?:problem_)?statement/)?(?:problem|statement)(?:\.([\w-]+))?(\.[a-z]+)")


def recognises(tree: Tree) -> bool:
    if "problem.yaml" in tree or "domjudge-problem.ini" in tree:
        return True
    return any(name.startswith("data/secret/") and name.endswith(".ans") for name in tree)


def read(tree: Tree, cache: Cache) -> ContestProblem:
    package = Package.load(tree)
    settings = package.settings
    heading, page, notes = read_statement(tree, _statement_file(tree))
    page = re.sub(r"\{\{(nextsample|remainingsamples)\}\}\n?", "", package.fill(page))
    page, _ = split_limits(page)
    if page and package.interactive:
        page += interactions(tree)

    solutions, skipped = read_submissions(package, cache)
    time_limit = _time_limit(package)
    if isinstance(time_limit, TimeRule) and not any(
        solution.sets_time_limit for solution in solutions
    ):
        time_limit = _FALLBACK_TIME_S
        notes += (default_note("time", f"{time_limit:g} s: no accepted solution can set it"),)

    unsupported = _unsupported(package)
    problem = ContestProblem(
        id=tree.name,
        title=_title(package) or heading or tree.name,
        statement=page,
        categories=_keywords(settings.keywords),
        solutions=solutions,
        notes=notes + skipped,
        unsupported=unsupported,
        time_limit=time_limit,
        memory_mb=mebibytes(settings.limits.memory, f"{tree.where}/problem.yaml"),
        output_mb=mebibytes(settings.limits.output, f"{tree.where}/problem.yaml"),
        tests=(),
    )
    if unsupported:
        return problem
    checker, tests, unsupported = read_cases(package, custom_validator(package, cache), cache)
    return replace(
        problem, checker=checker, tests=tests, examples=examples(package), unsupported=unsupported
    )


def _title(package: Package) -> str:
    name = package.settings.name
    if isinstance(name, dict):
        name = name.get("en") or next(iter(name.values()), "")
    return (name or package.domjudge.get("name", "")).strip()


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
        "problem.yaml": limits.time_limit,
        "domjudge-problem.ini": package.domjudge.get("timelimit"),
        ".timelimit": tree.text(".timelimit").strip() if ".timelimit" in tree else None,
    }
    for file, seconds in stated.items():
        if seconds:
            return quantity(seconds, SECONDS, f"{tree.where}/{file}")
    factors = (
        limits.time_multipliers.ac_to_time_limit,
        limits.time_multiplier,
        5.0 if package.legacy else 2.0,
    )
    return TimeRule(
        next(factor for factor in factors if factor is not None), limits.time_resolution
    )


def _unsupported(package: Package) -> str:
    if kinds := sorted(package.kinds - {"pass-fail", "interactive"}):
        return f"{' '.join(kinds)} problems are not supported"
    if any(name.startswith("include/") for name in package.tree):
        return "problems that add their own code to a submission are not supported"
    if any(name.startswith("data/") and ".files/" in name for name in package.tree):
        return "problems whose tests come with extra files are not supported"
    for key in ("special_compare", "special_run"):
        if package.domjudge.get(key) and not package.validator_folder:
            return f"its {key} program, {package.domjudge[key]}, is not in the package"
    return ""
