"""A scoring package's groups, by the legacy rules or by those of 2025-09 and its drafts."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Checker, Validator
from upsolve.data.readers.contest.common import non_negative
from upsolve.data.readers.contest.kattis.package import Package, words
from upsolve.data.readers.contest.kattis.validators import custom_grader
from upsolve.data.readers.contest.programs import Unsupported
from upsolve.data.scoring import ScoredTest, Scoring, TestGroup, aggregate

_AGGREGATIONS = ("sum", "avg", "min", "max")
_VERDICT_RULES = ("worst_error", "first_error", "always_accept")
_GRADER_FLAGS = (*_AGGREGATIONS, *_VERDICT_RULES, "accept_if_any_accepted", "ignore_sample")


class _Legacy(Struct):
    on_reject: Literal["break", "continue"] = "break"
    accept_score: float = 1.0
    reject_score: float = 0.0
    range: str = "-inf +inf"
    grading: Literal["default", "custom"] = "default"
    grader_flags: str | list[str] = ""


class _Draft(Struct):
    score: str = ""
    aggregation: str = ""
    require_pass: str | list[str] = ""


class _Current(Struct):
    max_score: str = ""
    score_aggregation: str = ""
    require_pass: str | list[str] = ""
    static_validation_score: str = ""
    scoring: _Draft | None = None


class _Folder:
    """A folder under data/, named from there. The root's name is empty."""

    def __init__(self, package: Package, name: str) -> None:
        self.name = name
        self.children: dict[tuple[str, bool], _Folder | str] = {}  # folders, and tests' names
        files = (
            f"data/{name}/{kind}.yaml".replace("//", "/") for kind in ("test_group", "testdata")
        )
        self.file = next((file for file in files if file in package.tree), "")
        self.row = package.yaml(self.file)

    @property
    def members(self) -> list["_Folder | str"]:
        return [self.children[key] for key in sorted(self.children)]

    def walk(self) -> Iterator["_Folder | str"]:
        yield self
        for member in self.members:
            yield from member.walk() if isinstance(member, _Folder) else [member]

    def folders(self) -> list["_Folder"]:
        return [member for member in self.walk() if isinstance(member, _Folder)]

    def tests(self) -> list[str]:
        return [member for member in self.walk() if isinstance(member, str)]

    def at(self, key: str, draft_key: str) -> str:
        """Where a setting is. The draft format has its own key for it, under `scoring`."""
        return self.row.at(key) if self.row.has(key) else self.row.at("scoring", draft_key)

    def sets(self, kind: type[Struct]) -> list[str]:
        """The keys of `kind` that its settings file has."""
        return [key for key in kind.__struct_fields__ if self.row.has(key)]


def read_scoring(
    package: Package, tests: Sequence[str], checker: Checker, cache: Cache
) -> tuple[Scoring, bool]:
    """The scoring, and whether it follows the legacy rules. The keys decide, not the version."""
    settings, root = package.settings, _folders(package, tests)
    if "min" in (settings.grading.objective, settings.scoring.objective):
        raise Unsupported(
            "its `objective: min` makes lower scores better, so a score is not a share of full"
            " marks. Have its validator give more points to better answers"
        )
    legacy = next((folder for folder in root.folders() if folder.sets(_Legacy)), None)
    current = next((folder for folder in root.folders() if folder.sets(_Current)), None)
    if legacy and current:
        raise Unsupported(
            f"{legacy.file} scores by the legacy key `{legacy.sets(_Legacy)[0]}`, and"
            f" {current.file} by the newer `{current.sets(_Current)[0]}`. Use one kind"
        )
    if legacy or (package.legacy and not current):
        return _legacy_scoring(package, root, checker, cache), True
    return _current_scoring(root), False


def _folders(package: Package, tests: Sequence[str]) -> _Folder:
    root = _Folder(package, "")

    def folder_of(path: str) -> _Folder:
        folder = root
        for part in path.split("/")[:-1]:
            if (part, True) not in folder.children:
                folder.children[part, True] = _Folder(package, f"{folder.name}/{part}".lstrip("/"))
            folder = cast(_Folder, folder.children[part, True])
        return folder

    for name in package.tree.folder("data"):
        if name.startswith(("sample/", "secret/")) and name.endswith(
            ("testdata.yaml", "group.yaml")
        ):
            folder_of(name)
    for name in tests:
        folder_of(name).children[name.rpartition("/")[2], False] = name
    return root


def _legacy_scoring(package: Package, root: _Folder, checker: Checker, cache: Cache) -> Scoring:
    rule: Any = (
        "required" if "score" in package.settings.validation.lower().split() else "forbidden"
    )
    if not package.legacy and rule == "forbidden":
        programs = checker.programs if isinstance(checker, Validator) else ()
        sources = (cache.read(digest) for files in programs for digest in files.values())
        rule = "optional" if any(b"score" in source for source in sources) else rule
    group = _legacy_group(root, _Legacy(), validator_scores=rule != "forbidden")
    full = _range_end(root, root.row.parse(_Legacy, options=True))
    full = full if math.isfinite(full) else group.max_score
    if not 0 < full < math.inf:
        raise Unsupported(
            "its full marks are not known, or not positive. State them in data/testdata.yaml,"
            " as in `range: 0 100`"
        )
    group = replace(_capped(group, full), max_score=full)
    has_grader = any(each.grader_args is not None for each in group.groups())
    subtasks, adds_up = _subtasks(group)
    grader = custom_grader(package, cache) if has_grader else {}
    return Scoring(group, subtasks, adds_up, rule, grader)


def _legacy_group(folder: _Folder, inherited: _Legacy, validator_scores: bool) -> TestGroup:
    own = asdict(folder.row.parse(_Legacy, options=True))
    keys = replace(inherited, **{key: own[key] for key in folder.sets(_Legacy)})
    flags, is_custom = words(keys.grader_flags), keys.grading == "custom"
    if not is_custom and (unknown := [flag for flag in flags if flag not in _GRADER_FLAGS]):
        raise UpsolveError(
            f"{folder.row.at('grader_flags')}: unknown grader flag {unknown[0]!r}.",
            f"Known: {', '.join(_GRADER_FLAGS)}.",
        )
    for key in ("accept_score", "reject_score"):
        if not math.isfinite(getattr(keys, key)):
            raise UpsolveError(f"{folder.row.at(key)}: a test's score must be a finite number.")
    range_end = _range_end(folder, keys)  # before a group that inherits it could get the blame
    members: list[ScoredTest | TestGroup] = []
    best = []
    for member in folder.members:
        if isinstance(member, str):
            members.append(ScoredTest(member, keys.accept_score))
            best.append(math.inf if validator_scores else keys.accept_score)
            continue
        group = _legacy_group(member, keys, validator_scores)
        is_ignored = member.name == "sample" and "ignore_sample" in flags and not is_custom
        members.append(replace(group, counts=not is_ignored))
        best += [] if is_ignored else [group.max_score]
    aggregation: Any = _last(flags, _AGGREGATIONS)
    reachable = math.inf if is_custom and best else aggregate(aggregation, best)
    return TestGroup(
        name=folder.name,
        members=tuple(members),
        max_score=min(round(reachable, 9), range_end),
        aggregation=aggregation,
        stops=keys.on_reject == "break",
        reject_score=keys.reject_score,
        verdict_rule=cast(Any, _last(flags, _VERDICT_RULES)),
        accept_if_any="accept_if_any_accepted" in flags,
        grader_args=flags if is_custom else None,
    )


def _last(flags: Sequence[str], choices: Sequence[str]) -> str:
    return next((flag for flag in reversed(flags) if flag in choices), choices[0])


def _range_end(folder: _Folder, keys: _Legacy) -> float:
    try:
        low, high = map(float, keys.range.split())
        if low <= high:
            return high
    except ValueError:
        pass
    raise UpsolveError(f"{folder.row.at('range')}: `range` needs two numbers, not {keys.range!r}.")


def _capped(group: TestGroup, full: float) -> TestGroup:
    members = (_capped(m, full) if isinstance(m, TestGroup) else m for m in group.members)
    most = group.max_score if math.isfinite(group.max_score) else full
    return replace(group, members=tuple(members), max_score=most)


def _subtasks(root: TestGroup) -> tuple[tuple[str, ...], bool]:
    """The groups of `secret`, or else itself, and whether their scores add up to the whole."""

    def is_sum(group: TestGroup, parts: int) -> bool:
        return group.grader_args is None and (group.aggregation == "sum" or parts == 1)

    counted = [group for group in root.members if isinstance(group, TestGroup) and group.counts]
    names, adds_up = [], is_sum(root, len(counted))
    for group in counted:
        parts = [member.name for member in group.members if isinstance(member, TestGroup)]
        if group.name == "secret" and parts and len(parts) == len(group.members):
            names += parts
            adds_up = adds_up and is_sum(group, len(parts))
        elif group.name == "secret" or group.max_score:
            names.append(group.name)
    return tuple(names), adds_up


def _current_scoring(root: _Folder) -> Scoring:
    folders = {folder.name: folder for folder in root.folders()}
    samples = folders["sample"].tests() if "sample" in folders else []
    sample = TestGroup(
        "sample", tuple(ScoredTest(name, 0.0) for name in samples), 0.0, counts=False
    )
    if "secret" not in folders:
        raise Unsupported("it has no data/secret, so nothing gives points. Add its tests")
    secret = _current_group(folders["secret"], earlier=["sample"])
    if secret.max_score <= 0:
        raise Unsupported("its full marks are 0. Give data/secret a positive `max_score`")
    whole = TestGroup("", (sample, secret), secret.max_score)
    return Scoring(whole, *_subtasks(whole))


def _current_group(folder: _Folder, earlier: list[str]) -> TestGroup:
    """`earlier` names the groups that it may require, and gains its own name."""
    keys = folder.row.parse(_Current, options=True)
    draft, is_secret = keys.scoring or _Draft(), folder.name == "secret"
    if keys.static_validation_score:
        raise Unsupported(
            f"{folder.file} gives points by static validation, which is not run. Remove"
            " `static_validation_score` to have the tests give them"
        )
    written = (keys.score_aggregation or draft.aggregation).lower()
    written = written or ("sum" if is_secret else "pass-fail")
    if written not in ("pass-fail", "sum", "min"):
        where = folder.at("score_aggregation", "aggregation")
        raise UpsolveError(
            f"{where}: unknown aggregation {written!r}.", "Known: pass-fail, sum, min."
        )
    aggregation: Any = "all" if written == "pass-fail" else written
    requires = words(keys.require_pass or draft.require_pass)
    if unknown := [name for name in requires if name not in earlier]:
        where = folder.at("require_pass", "require_pass")
        raise UpsolveError(
            f"{where}: `require_pass` names {unknown[0]!r}, which is not an earlier group.",
            f"The earlier groups are {', '.join(earlier)}.",
        )
    stated = keys.max_score or draft.score
    parts = [member for member in folder.members if isinstance(member, _Folder)]
    members: Sequence[ScoredTest | TestGroup]
    if any(part.file for part in parts) and (is_secret or any(p.sets(_Current) for p in parts)):
        if len(parts) < len(folder.members):
            raise Unsupported(
                f"data/{folder.name} holds both tests and groups. Move the tests into a group"
            )
        members = groups = [_current_group(part, earlier) for part in parts]
        reachable = aggregate(aggregation, [group.max_score for group in groups])
        full = _max_score(folder, stated) if stated not in ("", "unbounded") else reachable
        full = 100.0 if aggregation == "all" and not stated else full
        if reachable > full and aggregation != "all":
            raise Unsupported(
                f"the groups in data/{folder.name} are worth {reachable:g} points, but its"
                f" `max_score` is {full:g}. Make them agree"
            )
    else:
        full, tests = _max_score(folder, stated or ("100" if is_secret else "")), folder.tests()
        worth = full / max(len(tests), 1) if aggregation == "sum" else full
        members = [ScoredTest(name, worth) for name in tests]
    earlier.append(folder.name)
    stops = aggregation != "sum"  # its score is then 0, whatever follows
    stops = stops and all(isinstance(member, ScoredTest) for member in members)
    return TestGroup(folder.name, tuple(members), full, aggregation, stops, requires=requires)


def _max_score(folder: _Folder, stated: str) -> float:
    if stated in ("", "unbounded"):
        raise Unsupported(
            f"the score of data/{folder.name} is unbounded, so there are no full marks. Give it a"
            " `max_score` in its test_group.yaml"
        )
    return non_negative(stated, "a group's score", folder.at("max_score", "score"))
