"""Layouts of plain folders, IOI tasks, Polygon packages, and the statements beside them."""

import json

import pytest
from juries import CMS_CHECKER, SUBTASKS, cms_task, polygon, sum_tests, write
from packages import FOLDER, KATTIS, zipped

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Tokens
from upsolve.data.readers.contest import read_problems
from upsolve.data.readers.latex import latex_to_markdown

TASK = cms_task("Batch", [(0, ["0"]), (100, ["0", "1"])], {"0": ("1 1", "2"), "1": ("1 2", "3")})


@pytest.mark.parametrize(
    ("inputs", "answers"),
    [
        ("I.{}", "O.{}"),
        ("input/input0{}.txt", "output/output0{}.txt"),
        ("INPUT{}.TXT", "Output0{}.txt"),
        ("in/{}.txt", "out/{}.txt"),
        ("tests/0{}", "tests/0{}.a"),
        ("task.in.{}", "task.out.{}"),
        ("{}.inp", "{}.sol"),
        ("test/in{}.txt", "test/ans{}.txt"),
        ("test_input_{}.txt", "test_expected_output_{}.txt"),
        ("inputs/{}.in", "outputs/{}.out"),
    ],
)
def test_tests_are_paired_in_any_layout(read, cache, inputs, answers):
    files = {"statement.md": "Add.", "sample.in": "0", "sample.out": "0"}
    for number in (10, 2):
        files |= {inputs.format(number): f"{number}", answers.format(number): f"-{number}"}
    problem = read(files)
    pairs = [(cache.read(case.input), cache.read(case.answer)) for case in problem.tests]
    assert (pairs, problem.unsupported) == ([(b"0", b"0"), (b"2", b"-2"), (b"10", b"-10")], "")


@pytest.mark.parametrize(
    "name",
    ["input/input01.txt", "tests/07", "2.out", "check.pas", "manager.cpp", "task.yaml", "init.yml"],
)
def test_a_file_that_could_change_verdicts_is_never_ignored(read, name):
    assert name in read(FOLDER | {name: "1"}).unsupported


def test_the_real_packages_have_their_tests_limits_and_points(real_data, cache):
    problems = {each.id: each for each in read_problems(real_data / "packages", cache)}

    def facts(problem):
        groups = problem.scoring.root.groups() if problem.scoring else ()
        points = [group.max_score for group in groups if group.name in problem.scoring.subtasks]
        return len(problem.tests), points

    layouts = "flat", "hackerrank", "in-out", "polygon-tests", "usaco", "usaco-old"
    assert {id: facts(problem) for id, problem in problems.items()} == {
        "oddecho": (18, [50, 50]),
        "scoring": (7, [30, 70]),
        "kikiboba": (124, [20, 50, 30]),
        "stadiljus": (49, [20, 20, 20, 40]),
        "reduplikation": (22, [20, 80]),
        "meddelande": (34, [20, 40, 40]),
        "klippaprotein": (44, [20, 20, 60]),
        "aplusb": (17, [0, 20, 30, 50]),
        "little-h-reboot": (15, []),
        **dict.fromkeys(layouts, (12, [])),
    }
    assert [id for id, problem in problems.items() if problem.unsupported] == ["aplusb"]
    task, reboot = problems["aplusb"], problems["little-h-reboot"]
    assert (task.time_limit, task.memory_mb, reboot.time_limit, reboot.memory_mb) == (
        1,
        2048,
        5,
        256,
    )
    assert reboot.checker == Tokens(absolute=1e-4, relative=1e-4)
    assert "[Picture: data1.png]" in reboot.statement
    for problem in problems.values():
        assert not any(raw in problem.statement for raw in (r"\begin", r"\ref", r"\footnote"))


def test_a_tps_folder_reads_as_its_export_does(read):
    task = {"name": "sum", "title": "Sum", "type": "Batch", "time_limit": 1.5, "memory_limit": 64}
    stated = {"all": {"index": 1, "score": 100}, "samples": {"index": 0, "score": 0}}
    files = {name: text for name, text in TASK.items() if name.startswith("tests/")} | {
        "problem.json": json.dumps(task),
        "subtasks.json": json.dumps({"subtasks": stated}),
        "tests/mapping": "samples 0\r\nall 0\nall 1\n\n",
        "statement/index.md": "# Sum\nAdd.",
        "checker/checker.py": CMS_CHECKER,
        "grader/cpp/grader.cpp": "int main() {} // SECRET",
        "grader/cpp/sum.h": "long long add(int a, int b);",
        "public/cpp/sum.cpp": "long long add(int a, int b) {}",
        "public/cpp/grader.cpp": "int main() {}",
        "public/examples/01.in": "5 5",
        "public/examples/01.out": "10",
        "solution/slow.cpp": "",
        "solutions.json": '{"slow.cpp": {"verdict": "time_limit", "except": {"all": "failed"}}}',
    }
    problem = read(files)
    assert (problem.title, problem.statement, problem.time_limit) == ("Sum", "Add.", 1.5)
    assert (problem.memory_mb, problem.scoring.subtasks) == (64, ("samples", "all"))
    assert problem.examples == (("5 5", "10"),)
    assert not any(case.example for case in problem.tests)
    grader = problem.included["cpp"]
    assert (grader.functions, grader.starter_code) == (("add",), files["public/cpp/sum.cpp"])
    assert problem.sample_graders["cpp"].files["grader.cpp"] != grader.files["grader.cpp"]
    assert (problem.checker.convention, problem.solutions[0].expected) == ("cms", "TLE")


def pdf(text):
    stream = f"BT /F1 12 Tf 20 50 Td ({text}) Tj ET"
    font = "<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 99]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    content, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    return f"{content}{table}trailer<</Size 5/Root 1 0 R>>\nstartxref\n{len(content)}\n%%EOF"


@pytest.mark.parametrize("given", ["", "sum-CMS.zip"])
@pytest.mark.parametrize(
    ("name", "text"), [("sum.tex", "Add."), ("statement.md", "Add."), ("sum-en.pdf", pdf("Add."))]
)
def test_a_statement_may_lie_beside_a_package(tmp_path, cache, given, name, text):
    task = {name: text for name, text in TASK.items() if name != "statement.md"}
    folder = write(tmp_path / "day1", {"sum-CMS.zip": zipped(task.items()), name: text})
    [problem] = read_problems(folder / given, cache)
    assert (problem.id, problem.statement, problem.examples) == ("sum", "Add.", (("1 1", "2"),))


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (
            TASK | {"problem.json": TASK["problem.json"].replace('"Batch"', '"TwoSteps"')},
            "two proc",
        ),
        (cms_task("Communication", [], {"1": ("", "")}), "graders/manager.cpp"),
        (TASK | {"problem.json": '{"task_type": "OutputOnly"}'}, "type to Batch"),
        (cms_task("Batch", [], {"1": ("", "")}) | {"tests/2.IN": ""}, "lower case"),
        (SUBTASKS | {"data/secret/other/TestData.yaml": ""}, "lower case"),
        (sum_tests(secret__1=(1, 1)) | {"Problem.yaml": "validation: custom"}, "lower case"),
        (sum_tests(secret__1=(1, 1)) | {"problem.yml": "validation: custom"}, "in .yaml"),
        (polygon([("", 1, 2)], judging='run-count="2"'), "multi-pass"),
        (polygon([("", 1, 2)], assets='<checker><source path="c.cpp"/></checker>'), "c.cpp"),
        (SUBTASKS | {"problem.yaml": "type: scoring\ngrading: {objective: min}"}, "objective"),
        (SUBTASKS | {"data/secret/testdata.yaml": "max_score: 100"}, "Use one kind"),
        (SUBTASKS | {"data/secret/testdata.yaml": "grading: custom"}, "graders/"),
    ],
)
def test_what_is_unsupported_comes_with_advice(read, files, advice):
    assert advice in read(files).unsupported


def test_a_cms_export_has_its_files_and_its_english_statement(read):
    files = cms_task("Batch", [], {"1": ("1 2", "3")}, io_0_inputfile="sum.in")
    del files["statement.md"]
    statements = {"statements/de_DE.pdf": pdf("Addiere."), "statements/en_US.pdf": pdf("Add.")}
    problem = read(files | statements)
    assert (problem.statement, problem.io_files) == ("Add.", ("sum.in", "stdout"))


def test_kattis_rules_that_are_not_applied_get_a_note(read):
    notes = read(KATTIS | {"problem.yaml": "languages: [c]", "static_validator/v.py": ""}).notes
    assert ["is not run" in notes[0], "allows only c" in notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (TASK | {"subtasks/02.json": '{"x": ' + "[" * 300}, "02.json, line 1: .* 200 levels"),
        (TASK | {"subtasks/02.json": "{}\n{}"}, "02.json: expected one JSON object"),
        (TASK | {"subtasks/02.json": " " * (9 << 20)}, "02.json is larger than 8 MiB"),
        (TASK | {"problem.json": '{"task_type": "Batch"}'}, "missing key `time_limit`"),
        (polygon([("", 1, 2)], assets="<a>" * 300), "problem.xml is nested more than 200"),
        (polygon([('group="a"', 1, 2)], '<group name="a" points="5"/>'), "its tests have none"),
    ],
)
def test_bad_settings_are_refused_with_their_file(read_zip, files, cause):
    with pytest.raises(UpsolveError, match=cause):
        read_zip(files)


def test_a_misspelt_key_is_a_note_unless_it_could_change_a_verdict(read, tmp_path, cache):
    problem = read(KATTIS | {"problem.yaml": "nmae: Sum\nlicence: cc0"})
    assert ["`nmae`" in problem.notes[0], "`license`" in problem.notes[1]] == [True, True]
    for key in ("tpye: scoring", "limts: {memory: 5}", "validaton: custom"):
        with pytest.raises(UpsolveError, match="there is no option called"):
            list(read_problems(write(tmp_path / "other", KATTIS | {"problem.yaml": key}), cache))


def test_latex_keeps_numbers_pictures_references_and_footnotes():
    source = r"""Do this\footnote{Or $x$.} as in Figure~\ref{f} and step \ref{two}, by \eqref{e}:
    \begin{enumerate}
      \item First \begin{enumerate}[label=(\alph*)] \item in \item more \end{enumerate}
      \item \label{two} Second
    \end{enumerate}
    \begin{figure}[h]\includegraphics[width=3cm]{img/a.png}\caption{A map}\label{f}\end{figure}
    \begin{equation} a < b \label{e}\end{equation}
    \begin{minipage}{0.5\textwidth}\begin{tabular}{|l|p{2cm}|} \hline
    Group & Points \\ \hline $1$ & A \& B \\ \end{tabular}\end{minipage}"""
    assert latex_to_markdown(source).split("\n") == [
        "Do this (Footnote: Or $x$.) as in Figure 1 and step 2, by (1):",
        *("", "1. First", "   (a) in", "   (b) more", "2. Second", ""),
        *("[Picture: a.png]", "Figure 1: A map", "", "$$ a < b $$ (1)", ""),
        *("| Group | Points |", "| --- | --- |", "| $1$ | A & B |"),
    ]


def test_a_link_that_git_wrote_as_text_is_followed(read):
    links = {f"data/secret/wide/0.{end}": f"../small/1.{end}" for end in ("in", "ans")}
    tests = {case.name: (case.input, case.answer) for case in read(SUBTASKS | links).tests}
    assert tests["secret/wide/0"] == tests["secret/small/1"]
