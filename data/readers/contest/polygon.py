"""Polygon's packages, which problem.xml describes."""

import math
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_of
from upsolve.data.problems import (
    Case,
    Checker,
    ContestProblem,
    Digest,
    IncludedCode,
    Solution,
    Tokens,
    Validator,
)
from upsolve.data.readers.contest.common import (
    SECONDS,
    io_files,
    mebibytes,
    non_negative,
    quantity,
    with_scoring,
)
from upsolve.data.readers.contest.programs import (
    ANY_VERDICT,
    CRASHES,
    FAILURES,
    HEADERS,
    MAX_SETTINGS_BYTES,
    Unsupported,
    included_code,
    json_row,
    stored_sources,
    with_headers,
)
from upsolve.data.readers.contest.statements import (
    USUAL_NAMES,
    Beside,
    Statement,
    read_statement,
    sections,
    statement_named,
)
from upsolve.data.readers.latex import latex_to_markdown
from upsolve.data.readers.tree import Tree
from upsolve.data.readers.xml_document import XmlDocument
from upsolve.data.scoring import ScoredTest, Scoring, TestGroup
from upsolve.data.verdicts import Verdict

_STOCK_CHECKERS = {
    **dict.fromkeys(("wcmp", "ncmp", "hcmp", "icmp"), Tokens()),
    **dict.fromkeys(("yesno", "nyesno"), Tokens(ignore_case=True)),
    "lcmp": Tokens(by_line=True),
    "fcmp": Tokens(by_line=True, exact_space=True),
    **{f"rcmp{n}": Tokens(absolute=10.0**-n, relative=10.0**-n) for n in (4, 6, 9)},
    "dcmp": Tokens(absolute=1e-6, relative=1e-6),
    **dict.fromkeys(("rcmp", "acmp"), Tokens(absolute=1.5e-6)),
    "rncmp": Tokens(absolute=1.5e-5),
}
_AC, _TLE = (Verdict.AC,), (Verdict.TLE,)
# What some test must get, and what every test may get.
_TAGS = {
    **dict.fromkeys(("main", "accepted"), (_AC, _AC)),
    **dict.fromkeys(("wrong-answer", "presentation-error"), ((Verdict.WA,), (*_AC, Verdict.WA))),
    "time-limit-exceeded": (_TLE, _AC + _TLE),
    "memory-limit-exceeded": ((Verdict.MLE, Verdict.RE), _AC + CRASHES),
    "time-limit-exceeded-or-accepted": (_AC + _TLE, _AC + _TLE),
    "time-limit-exceeded-or-memory-limit-exceeded": (_TLE + CRASHES, _AC + _TLE + CRASHES),
    **dict.fromkeys(("rejected", "failed"), ((*FAILURES, Verdict.PARTIAL), ANY_VERDICT)),
}
_SECTIONS = ("input", "output", "interaction", "scoring", "notes")


class _Sample(Struct):
    input: str = ""
    output: str = ""


class _Properties(Struct, rename="camel"):
    name: str = ""
    legend: str = ""
    input: str = ""
    output: str = ""
    interaction: str = ""
    scoring: str = ""
    notes: str = ""
    sample_tests: list[_Sample] = []


def recognises(tree: Tree) -> bool:
    """Beside Polygon's `statements` folder, even a damaged problem.xml counts."""
    if "problem.xml" not in tree:
        return False
    return "<judging" in tree.text("problem.xml") or "statements" in tree.children()


def read(tree: Tree, cache: Cache, beside: Beside) -> ContestProblem:
    where = f"{tree.where}/problem.xml"
    xml = XmlDocument(tree.text("problem.xml", "strict", MAX_SETTINGS_BYTES), where)
    root = xml.root
    judging, testset = root.find("judging"), root.find("judging/testset[@name='tests']")
    if judging is None or testset is None:
        raise UpsolveError(f"{where} has no testset called `tests`.")
    short_name = root.get("short-name", tree.name)
    statement, examples = _statement(tree, root)
    if not statement.text:
        statement = beside(tree.name, short_name) or statement
    names = {name.get("language"): name.get("value") for name in root.iterfind("names/name")}
    is_download = re.fullmatch(rf"{re.escape(short_name)}-\d+\$(linux|windows)", tree.name)
    time, memory = testset.findtext("time-limit", ""), testset.findtext("memory-limit", "")
    problem = ContestProblem(
        id=short_name if is_download else tree.name,
        title=names.get("english")
        or next(iter(names.values()), "")
        or statement.title
        or tree.name,
        statement=statement.text,
        released_statement=statement.released_if_other,
        categories=tuple(tag.get("value", "") for tag in root.iterfind("tags/tag")),
        notes=statement.notes,
        time_limit=quantity(f"{time.strip()} ms", SECONDS, xml.at(testset, "time-limit")),
        memory_mb=-(-mebibytes(memory, xml.at(testset, "memory-limit")) >> 20),  # from bytes
        tests=(),
        io_files=io_files(judging.get("input-file", ""), judging.get("output-file", "")),
    )
    try:
        if judging.get("run-count", "1") != "1":
            raise Unsupported(
                "its `run-count` runs a program several times. Convert the problem to a Kattis"
                " multi-pass package"
            )
        checker = _checker(tree, root, cache)
        interactive = isinstance(checker, Validator) and checker.interactive
        tests = _tests(tree, xml, testset, interactive, cache)
        problem = replace(
            problem, checker=checker, tests=tests, included=_graders(tree, root, cache)
        )
    except Unsupported as reason:
        return replace(problem, unsupported=str(reason))
    own = [(cache.read(case.input), cache.read(case.answer)) for case in tests if case.example]
    decoded = [(a.decode(errors="replace"), b.decode(errors="replace")) for a, b in own]
    problem = _with_solutions(
        replace(problem, examples=tuple(examples or decoded)), tree, root, cache
    )
    scoring = _scoring(xml, testset, tests)
    return with_scoring(problem, scoring) if scoring else problem


def _statement(tree: Tree, root: Element) -> tuple[Statement, list[tuple[str, str]]]:
    """The statement, in English if possible, and the examples that it shows."""
    if name := statement_named(tree, USUAL_NAMES):
        return read_statement(tree, name).without_limits(), []
    files = [name for name in tree if re.fullmatch(r"statements/\w+/problem-properties.json", name)]
    if files:
        name = min(files, key=lambda name: "/english/" not in name)
        stated = json_row(tree, name).parse(_Properties)
        parts = {key: latex_to_markdown(getattr(stated, key)) for key in _SECTIONS}
        text = sections(latex_to_markdown(stated.legend), **parts)
        shown = [(test.input, test.output) for test in stated.sample_tests]
        examples = [(a.replace("\r\n", "\n"), b.replace("\r\n", "\n")) for a, b in shown]
        return Statement(stated.name, text), examples
    listed = [
        (each.get("language") != "english", path.endswith(".pdf"), not path.endswith(".tex"), path)
        for each in root.iterfind("statements/statement")
        if (path := each.get("path", "")) in tree
    ]
    statement = read_statement(tree, min(listed)[-1] if listed else None)
    return statement._replace(released=""), []


def _program(tree: Tree, asset: Element, cache: Cache) -> dict[str, Digest]:
    paths = [each.get("path", "") for tag in ("source", "copy") for each in asset.iterfind(tag)]
    if not (path := next((path for path in paths if path in tree), "")):
        raise Unsupported(f"its {asset.tag} is missing. Add it as {(paths or ['check.cpp'])[0]}")
    if not language_of(path):
        raise Unsupported(
            f"its {path} is not in C++, C, Python, Java or Rust. Give it in one of those"
        )
    needs_headers = language_of(path) in ("c", "cpp")
    return stored_sources(
        tree, with_headers(tree, path, "files") if needs_headers else [path], cache
    )


def _checker(tree: Tree, root: Element, cache: Cache) -> Checker:
    checker, interactor = root.find("assets/checker"), root.find("assets/interactor")
    name = "" if checker is None else checker.get("name", "")
    stock = _STOCK_CHECKERS.get(name[5:].removesuffix(".cpp")) if name.startswith("std::") else None
    assets = [asset for asset in (interactor, None if stock else checker) if asset is not None]
    if not assets:
        return stock or Tokens()
    return Validator(
        "testlib",
        tuple(_program(tree, asset, cache) for asset in assets),
        interactive=interactor is not None,
        percent=root.find("judging[@treat-points-from-checker-as-percent='true']") is not None,
        then=stock,
    )


def _graders(tree: Tree, root: Element, cache: Cache) -> dict[str, IncludedCode]:
    """The resources that are compiled with a solution."""
    texts = {}
    for resource in root.iterfind("files/resources/file"):
        if resource.find("assets/asset[@name='solution']") is not None:
            if (path := resource.get("path", "")) not in tree:
                raise Unsupported(f"its {path} is missing. Download the full package")
            texts[PurePosixPath(path).name] = tree.text(path).encode()
    languages = {language_of(name) or ("cpp" if name.endswith(HEADERS) else "") for name in texts}
    return {
        language: included_code(
            language,
            {
                name: text
                for name, text in texts.items()
                if language_of(name) == language or (name.endswith(HEADERS) and language[0] == "c")
            },
            cache,
        )
        for language in sorted(languages - {""})
    }


def _tests(
    tree: Tree, xml: XmlDocument, testset: Element, interactive: bool, cache: Cache
) -> tuple[Case, ...]:
    tree.refuse_links(r"tests(/.*)?")
    patterns = (
        _path_pattern(xml, testset, "input-path-pattern", "tests/%02d"),
        _path_pattern(xml, testset, "answer-path-pattern", "tests/%02d.a"),
    )
    listed, stated = testset.findall("tests/test"), testset.findtext("test-count", "").strip()
    if not listed and stated.isdecimal():
        listed = [Element("test")] * min(int(stated), len(tree.files) + 1)
    tests = []
    for number, test in enumerate(listed, 1):
        test_input, answer = (pattern % number for pattern in patterns)
        for name in (test_input,) if interactive else (test_input, answer):
            if name not in tree:
                raise Unsupported(
                    f"its {name} is missing, as only a full package holds generated tests and"
                    " answers. Download the full package, or run its doall.sh"
                )
        expected = tree.put_test(answer, cache) if answer in tree else cache.put(b"")
        # An interactor's input is secret even in a sample.
        example = test.get("sample", "").lower() == "true" and not interactive
        tests.append(Case(test_input, tree.put_test(test_input, cache), expected, example))
    return tuple(tests)


def _path_pattern(xml: XmlDocument, testset: Element, tag: str, default: str) -> str:
    pattern = testset.findtext(tag, "").strip() or default
    if not re.fullmatch(r"[^%]*%0?\d?d[^%]*", pattern):
        raise UpsolveError(f"{xml.at(testset, tag)}: a path pattern needs one `%d` or `%02d`.")
    return pattern


def _points(xml: XmlDocument, element: Element) -> float:
    return non_negative(element.get("points") or "0", "`points`", xml.at(element))


def _scoring(xml: XmlDocument, testset: Element, tests: tuple[Case, ...]) -> Scoring | None:
    members: dict[str, list[ScoredTest]] = {}
    for test, case in zip(testset.iterfind("tests/test"), tests, strict=False):
        scored = ScoredTest(case.name, _points(xml, test))
        members.setdefault(test.get("group") or "tests", []).append(scored)
    stated = {group.get("name", ""): group for group in testset.iterfind("groups/group")}
    groups = []
    for name, scored_tests in members.items():
        group = stated.get(name, Element("group"))
        where = xml.at(group)
        needed = [each.get("group", "") for each in group.iterfind("dependencies/dependency")]
        if unknown := [other for other in needed if other not in members.keys() | stated.keys()]:
            raise UpsolveError(
                f"{where}: group {name} depends on {unknown[0]!r}, which is not a group."
            )
        requires = tuple(other for other in needed if other in members)
        full = round(math.fsum(test.worth for test in scored_tests), 9)
        policy = group.get("points-policy", "each-test")
        if policy == "complete-group":
            full = _points(xml, group) or full
            whole = tuple(replace(test, worth=test.worth or full) for test in scored_tests)
            groups.append(TestGroup(name, whole, full, "all", stops=True, requires=requires))
        elif policy == "each-test":
            if _points(xml, group) and not full:
                raise UpsolveError(
                    f"{where}: group {name} has points, but its policy is each-test and its tests"
                    " have none.",
                    "Give the points to the tests, or make the policy complete-group.",
                )
            groups.append(TestGroup(name, tuple(scored_tests), full, requires=requires))
        else:
            raise UpsolveError(f"{where}: group {name} has the unknown points-policy {policy!r}.")
    try:
        TopologicalSorter({group.name: group.requires for group in groups}).prepare()
    except CycleError as error:
        where = xml.at(stated[error.args[1][1]])
        raise UpsolveError(
            f"{where}: the groups {', '.join(error.args[1][1:])} depend on each other."
        ) from None
    root = TestGroup("", tuple(groups), round(math.fsum(group.max_score for group in groups), 9))
    return Scoring(root, tuple(members)) if root.max_score else None


def _with_solutions(
    problem: ContestProblem, tree: Tree, root: Element, cache: Cache
) -> ContestProblem:
    solutions, notes = [], []
    for solution in root.iterfind("assets/solutions/solution"):
        tag, source = solution.get("tag", ""), solution.find("source")
        path, kind = (
            ("", "") if source is None else (source.get("path", ""), source.get("type", ""))
        )
        name, language = path.removeprefix("solutions/"), language_of(path)
        if path not in tree:
            notes.append(f"skipped {name}: it is not in the package")
        elif not language or kind in ("python.2", "python.pypy2"):
            notes.append(f"skipped {name}: its language is not known")
        elif tag not in _TAGS:
            notes.append(f"skipped {name}: its tag, {tag}, expects no verdict")
        else:
            code = cache.put(tree.text(path).encode())
            solutions.append(Solution(name, language, code, *_TAGS[tag]))
    return replace(problem, solutions=tuple(solutions), notes=(*problem.notes, *notes))
