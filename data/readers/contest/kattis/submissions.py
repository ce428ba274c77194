"""A package's own programs, and the verdicts that each should get."""

import math
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_name, language_of
from upsolve.data.problems import GroupExpectation, Solution
from upsolve.data.readers.contest.kattis.package import Package, words
from upsolve.data.readers.literals import parsed
from upsolve.data.readers.rows import Row
from upsolve.data.scoring import Scoring
from upsolve.data.verdicts import Verdict

# Judges differ on whether too much output is a wrong answer or a crash.
_VERDICTS = {
    "AC": (Verdict.AC,),
    "WA": (Verdict.WA, Verdict.OLE),
    "TLE": (Verdict.TLE,),
    "RTE": (Verdict.RE, Verdict.MLE, Verdict.OLE),
}
_ANY = "AC WA TLE RTE"
# What some test must get, and what every test may get.
_FOLDERS = {
    "accepted": ("AC", "AC"),
    "wrong_answer": ("WA", "AC WA"),
    "time_limit_exceeded": ("TLE", "AC TLE"),
    "run_time_error": ("RTE", "AC RTE"),
    "rejected": ("WA TLE RTE", _ANY),
    "brute_force": ("TLE RTE", "AC TLE RTE"),
}
_LEGACY_FOLDERS = _FOLDERS | {
    "time_limit_exceeded": ("TLE", "AC WA TLE"),
    "run_time_error": ("RTE", _ANY),
}
_DOMJUDGE = {
    **dict.fromkeys(("CORRECT", "ACCEPTED"), "AC"),
    **dict.fromkeys(("WRONG-ANSWER", "NO-OUTPUT", "OUTPUT-LIMIT"), "WA"),
    **dict.fromkeys(("TIMELIMIT", "TIME-LIMIT-EXCEEDED"), "TLE"),
    **dict.fromkeys(("RUN-ERROR", "RUN-TIME-ERROR", "MEMORY-LIMIT"), "RTE"),
}
_RULES = "submissions/submissions.yaml"


class _Rule(Struct):
    required: str | list[str] = ""
    permitted: str | list[str] = ""
    language: str = ""
    use_for_time_limit: str | bool = ""
    score: str | list[str] = ""


class _Skipped(Exception):
    """Raised with the reason why a submission cannot be checked."""


def read_submissions(
    package: Package, cache: Cache, scoring: Scoring | None, graded: bool
) -> tuple[tuple[Solution, ...], tuple[str, ...]]:
    """The solutions, and a note for each one left out.

    If `graded`, a folder names the verdict that the legacy graders give in the end.
    """
    rules_file = package.yaml(_RULES)
    rules = {
        str(glob): rules_file.part(glob, fields).parse(_Rule, options=True)
        for glob, fields in rules_file.fields.items()
        if isinstance(fields, dict)
    }
    submissions: dict[str, list[str]] = {}
    for file in package.tree.folder("submissions"):
        if "/" in file:
            submissions.setdefault("/".join(file.split("/")[:2]), []).append(f"submissions/{file}")

    solutions, notes = [], []
    for name, files in submissions.items():
        rule, folder = _rule_for(name, rules, package.legacy), name.partition("/")[0]
        if scoring and (folder == "partially_accepted" or (graded and folder != "accepted")):
            is_known = folder in (*_FOLDERS, "partially_accepted")
            rule = (
                replace(rule, permitted=_ANY)
                if is_known and (graded or not rule.permitted)
                else rule
            )
        elif scoring and rule.score:
            rule = replace(rule, permitted=rule.permitted or _ANY)
        try:
            language, code = _program(package, files, language_name(rule.language))
            rule = _with_expected_results(rule, code)
            if not rule.required and not rule.permitted:
                raise _Skipped("its folder has no expected verdict")
        except _Skipped as reason:
            notes.append(f"skipped {name}: {reason}")
            continue
        at = _sources(name, rules, rules_file)
        permitted = _verdicts(words(rule.permitted or _ANY), at["permitted"])
        required = _verdicts(words(rule.required or _ANY), at["required"])
        required = tuple(verdict for verdict in required if verdict in permitted) or permitted
        timed = str(rule.use_for_time_limit).lower() not in ("false", "no", "off", "upper")
        solution = Solution(name, language, cache.put(code), required, permitted, timed)
        if scoring:
            full = scoring.root.max_score
            expected = (full, full) if folder == "accepted" else None
            solution = replace(
                solution,
                score=_score(rule.score, at["score"]) or expected,
                partial=folder == "partially_accepted" and not rule.score,
                jury_rejects=graded and folder in _FOLDERS and folder != "accepted",
                groups=tuple(_group_rules(name, rules_file, scoring)),
            )
        solutions.append(solution)
    return tuple(solutions), tuple(notes)


def _score(stated: str | list[str], where: str) -> tuple[float, float] | None:
    try:
        numbers = [float(word) for word in words(stated)]
        if len(numbers) <= 2 and all(map(math.isfinite, numbers)):
            return (numbers[0], numbers[-1]) if numbers else None
    except ValueError:
        pass
    raise UpsolveError(f"{where}: a `score` is a number or [low, high], not {stated!r}.")


def _group_rules(name: str, rules: Row, scoring: Scoring) -> Iterator[GroupExpectation]:
    """What the keys nested under a submission's globs expect of single groups."""
    for glob, fields in rules.fields.items():
        if not (isinstance(fields, dict) and _matches(name, str(glob))):
            continue
        for key, nested in fields.items():
            if not isinstance(nested, dict) or key == "authors":
                continue
            row = rules.part(glob, fields).part(key, nested)
            rule = row.parse(_Rule, options=True)
            required = _verdicts(words(rule.required), row.at("required"))
            permitted = _verdicts(words(rule.permitted), row.at("permitted"))
            score = _score(rule.score, row.at("score"))
            expected = GroupExpectation("", required, permitted, score)
            for group in scoring.root.groups():
                if (
                    group.name.count("/") == key.count("/")
                    and group.name
                    and _matches(group.name, key)
                ):
                    yield replace(expected, group=group.name)


def _rule_for(name: str, rules: dict[str, _Rule], legacy: bool) -> _Rule:
    """The folder's usual rule, overridden by the rules for the folder and then for the file."""
    folders = _LEGACY_FOLDERS if legacy else _FOLDERS
    rule = _Rule(*folders.get(name.partition("/")[0], ("", "")))
    for glob in _globs_for(name, rules):
        new = rules[glob]
        rule = _Rule(
            new.required or rule.required,
            new.permitted or rule.permitted,
            new.language or rule.language,
            rule.use_for_time_limit if new.use_for_time_limit == "" else new.use_for_time_limit,
            new.score or rule.score,
        )
    return rule


def _globs_for(name: str, rules: dict[str, _Rule]) -> list[str]:
    matching = (glob for glob in rules if _matches(name, glob))
    return sorted(matching, key=lambda glob: glob.strip("/").count("/"))


def _sources(name: str, rules: dict[str, _Rule], rules_file: Row) -> dict[str, str]:
    """Where each key of a submission's rule was last set."""
    sources = dict.fromkeys(_Rule.__struct_fields__, rules_file.where)
    for glob in _globs_for(name, rules):
        sources |= {key: rules_file.at(glob, key) for key in sources if getattr(rules[glob], key)}
    return sources


def _with_expected_results(rule: _Rule, code: bytes) -> _Rule:
    """Apply DOMjudge's `@EXPECTED_RESULTS@` comment, which lists a program's possible verdicts."""
    if not (match := re.search(rb"@EXPECTED_(?:RESULTS|SCORE)@:?([\w ,\t-]*)", code, re.I)):
        return rule
    names = re.findall(r"[A-Z][\w-]*", match[1].decode().upper().replace("_", "-"))
    if not names:
        return rule
    if unknown := [name for name in names if name not in _DOMJUDGE]:
        raise _Skipped(f"it expects {unknown[0]}, which cannot be checked")
    expected = [_DOMJUDGE[name] for name in names]
    # The first failure decides there, so later tests are free unless it may pass them all.
    return replace(rule, required=expected, permitted=expected if "AC" in expected else _ANY)


def _matches(name: str, glob: str) -> bool:
    if braces := re.search(r"\{([^{}]*)\}", glob):
        start, end = glob[: braces.start()], glob[braces.end() :]
        return any(_matches(name, start + option + end) for option in braces[1].split(","))
    parts = glob.strip("/").split("/")
    return len(parts) <= 2 and all(map(fnmatchcase, name.split("/"), parts))


def _verdicts(names: Iterable[str], where: str) -> tuple[Verdict, ...]:
    wanted = {name.upper() for name in names}
    if unknown := wanted - _VERDICTS.keys():
        raise UpsolveError(f"{where}: unknown verdict {min(unknown)!r}.", f"Known: {_ANY}.")
    return tuple(
        dict.fromkeys(
            verdict for name in _VERDICTS if name in wanted for verdict in _VERDICTS[name]
        )
    )


def _program(package: Package, files: list[str], language: str) -> tuple[str, bytes]:
    sources = [file for file in files if language_of(file) or file.endswith((".h", ".hpp"))]
    file, *others = sources or files
    if others:
        raise _Skipped("it has several files")
    if file in package.tree.links:
        raise _Skipped("it is a link that leads outside the package or nowhere")
    code = package.source(file)
    if b"\0" in code:
        raise _Skipped("it is a binary file")
    language = language or language_of(file) or ""
    if (
        language == "python2"
        or file.endswith(".py2")
        or (language == "python" and _is_python2(code))
    ):
        raise _Skipped("it is Python 2")
    if not language:
        raise _Skipped("its language is not known")
    return language, code


def _is_python2(python: bytes) -> bool:
    if re.match(rb"#!.*(python|pypy)2", python):
        return True
    # Old packages seldom say which Python they mean, but a print statement does.
    prints = re.search(rb"\bprint[ \t]+[^\s(]", python)
    return bool(prints) and parsed(python.decode(errors="replace")) is None
