"""Every reader gets every form in which people save a file: the same result, or a cause."""

import gzip
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import pyarrow.parquet
import pytest
from helpers import RIGHT, sum_row, write_lines
from samples import BIGO, CCB, CODE_CONTESTS, CRUX, FUNCTION, ICPC, LIVE_CODE, PACKAGE, PLAIN

from upsolve.cli.compat import ccb
from upsolve.data.cache import Cache
from upsolve.data.config import (
    JudgeConfig,
    RunConfig,
)
from upsolve.data.errors import UpsolveError
from upsolve.data.readers.contest import read_problems
from upsolve.data.readers.rows import read_rows
from upsolve.engine import formats
from upsolve.engine.benchmarks.built_in import BUILT_IN
from upsolve.engine.benchmarks.registry import benchmark_type
from upsolve.engine.models.scripted import Replay
from upsolve.engine.runs.options import read_options
from upsolve.engine.runs.saved import jobs_of, load_saved_run
from upsolve.judges.languages.toolchains import read_overrides


class Reader(NamedTuple):
    read: Callable[[Path], Any]
    sample: Any  # rows, text, or a package's files by name
    retyped: str = ""  # the same text with other letter cases, and numbers in quotes


def benchmark(name):
    return benchmark_type(name)(RunConfig(benchmark=name), JudgeConfig(), Cache.default())


def problems(name, row):
    return Reader(lambda path: list(benchmark(name).read(path)), [row, row])


def answers(name, *rows):
    def read(path):
        found = benchmark(name).answer_files.read(path)
        return [(answer.problem, answer.text, answer.is_code, answer.language) for answer in found]

    return Reader(read, list(rows * 2))


def saved_run(path):
    [(name, options)] = jobs_of(load_saved_run(path), {})
    return options.command, options.run_config(RunConfig(benchmark=name))


def prompt(path):
    return read_options(prompt=path).run_config(RunConfig(benchmark="contest")).prompt.strip()


def package(path):
    return list(read_problems(path, Cache.default()))


ANSWER = {"problem": "7", "code": "print('é')\n", "language": "python"}
REPLY = {"problem": "8", "reply": "Voilà.", "language": "cpp"}
ROWS = {
    "ICPC-Eval": problems("contest", ICPC),
    "CCB": problems("contest", CCB),
    "LiveCodeBench": problems("contest", LIVE_CODE),
    "CodeContests": problems("contest", CODE_CONTESTS),
    "wildcode": problems("wildcode", FUNCTION),
    "humaneval": problems("humaneval", FUNCTION),
    **{name: problems(name, CRUX) for name in ("cruxeval-input", "cruxeval-output")},
    **{name: problems(name, BIGO) for name in ("bigo-predict", "bigo-generate", "bigo-rank")},
    **{f"answers to {name}": answers(name, ANSWER, REPLY) for name in BUILT_IN},
    "wildcode samples": answers("wildcode", {"task_id": "7", "solution": "é = 1"}),
    "humaneval samples": answers("humaneval", {"task_id": "7", "completion": "    return 'é'"}),
    "bigo results": answers("bigo-predict", {"solution_id": "7", "dialog": [{"body": "O(n) é"}]}),
    "replay": Reader(lambda path: Replay(path).identity, [ANSWER | {"sample": 1}, REPLY]),
}
TEXTS = {
    "toolchains": Reader(
        read_overrides,
        '# é\n[cpp]\nflags = "-O1"\nruntime_mb = 8\n',
        '["C++"]\nFlags = "-O1"\nRuntime-MB = "8"\n',
    ),
    "saved run": Reader(
        saved_run,
        'benchmark = "contest"\nmodel = "é"\nlanguage = "cpp"\nlimit = 2\nnew = true\n',
        'Benchmark = "Contest"\nmodel = "é"\nlanguage = "C++"\nlimit = "2"\nnew = "True"\n',
    ),
    "prompt": Reader(prompt, "Résous:\n{{ statement }}\n"),
}
PACKAGES = {"package": Reader(package, PACKAGE), "plain folder": Reader(package, PLAIN)}


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def with_items_changed(change):
    """The form in which every key and value, at any depth, has gone through `change`."""

    def walk(value):
        if isinstance(value, dict):
            return dict(change(key, walk(item)) for key, item in value.items())
        return list(map(walk, value)) if isinstance(value, list) else value

    return lambda rows: lines(walk(rows)).encode()


def ids_as(kind):
    named = ("id", "problem", "task_id", "question_id", "solution_id")
    return with_items_changed(lambda key, value: (key, kind(value) if key in named else value))


def parquet(rows):
    keys, sink = {key for row in rows for key in row}, pyarrow.BufferOutputStream()
    table = pyarrow.table({key: [row.get(key) for row in rows] for key in keys})
    pyarrow.parquet.write_table(table, sink)
    return sink.getvalue().to_pybytes()


SCALARS = int, float, bool
SPELLINGS = {"python": "Python3", "cpp": "C++", "spj": "SPJ", "stdin": "STDIN"}
ENCODINGS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}
TEXT_FORMS = ENCODINGS | {
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}
ROW_FORMS = {
    **{name: lambda rows, save=save: save(lines(rows)) for name, save in TEXT_FORMS.items()},
    "blank lines between": lambda rows: lines(rows).replace("\n", "\n \n").encode(),
    "array": lambda rows: json.dumps(rows).encode(),
    "indented array": lambda rows: json.dumps(rows, indent=2).encode(),
    "indented objects": lambda rows: "".join(json.dumps(row, indent=2) for row in rows).encode(),
    "gzip of a UTF-16 array": lambda rows: gzip.compress(json.dumps(rows).encode("utf-16")),
    "Parquet": parquet,
    "numbers and booleans as strings": with_items_changed(
        lambda key, value: (key, str(value) if type(value) in SCALARS else value)
    ),
    "whole numbers as floats": with_items_changed(
        lambda key, value: (key, float(value) if type(value) is int else value)
    ),
    "keys in capitals": with_items_changed(lambda key, value: (key.upper(), value)),
    "values in another case": with_items_changed(
        lambda key, value: (key, SPELLINGS.get(str(value), value))
    ),
    "ids as numbers": ids_as(int),
    "ids as floats": ids_as(float),
    "unknown keys": lambda rows: lines({"_id": 0, "seen": [{}]} | row for row in rows).encode(),
}
# For files that are one object, whose keys may be ids and whose ids are not numbers.
DOCUMENT_FORMS = {
    name: saved for name, saved in ROW_FORMS.items() if not name.startswith(("Parquet", "ids"))
}


def last_with(ending):
    return lambda rows: f"{lines(rows)[:-2]}, {ending(next(iter(rows[-1])))}}}\n".encode()


# Each spoils the last row.
BAD_ROWS = {
    "cut off": (lambda rows: lines(rows).encode()[:-4], "cut off"),
    "array cut off": (
        lambda rows: ("[" + lines(rows)[:-1].replace("\n", ",\n")).encode(),
        "cut off",
    ),
    "broken": (last_with(lambda _: "oops"), "not valid JSON"),
    "repeated key": (last_with(lambda key: f'"{key}": "9"'), "given twice"),
    "keys that differ in case": (last_with(lambda key: f'"{key.upper()}": "9"'), "disagree"),
    "deep": (last_with(lambda _: f'"x": {"[" * 300}{"]" * 300}'), "nested too deeply"),
    "Latin-1": (lambda rows: lines(rows).encode()[:-2] + b', "x": "\xe9"}', "0xe9 is not UTF-8"),
}


@pytest.fixture
def save(tmp_path):
    """Every path has spaces and another script in it."""
    folder = tmp_path / "мои 数据 1"
    folder.mkdir()

    def write(content, name="a file"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        return folder / name

    return write


@pytest.mark.parametrize("name", ROWS)
def test_rows_give_the_same_in_every_form(name, save):
    read, rows, _ = ROWS[name]
    expected = read(save(lines(rows).encode()))
    assert expected
    for form, saved in ROW_FORMS.items():
        assert read(save(saved(rows))) == expected, form
    save(b"\0\5\26\7", "folder/__MACOSX/rows.jsonl")
    assert read(save(lines(rows).encode(), "folder/rows.jsonl").parent) == expected


@pytest.mark.parametrize("name", ROWS)
def test_unclear_rows_are_refused_with_file_line_and_cause(name, save):
    read, rows, _ = ROWS[name]
    for form, (saved, cause) in BAD_ROWS.items():
        with pytest.raises(UpsolveError, match=f"a file, line {len(rows)}: .*{cause}"):
            read(save(saved(rows)))
            pytest.fail(form)
    with pytest.raises(UpsolveError, match="a file is cut off"):
        read(save(ROW_FORMS["gzip"](rows)[:-9]))


def imported(path):
    [imported] = formats.read_runs(path)
    attempts = [
        (sample.problem, attempt) for sample in imported.samples for attempt in sample.attempts
    ]
    return imported.config.benchmark, [
        (
            problem.lower(),
            attempt.reply.text,
            attempt.judgement and attempt.judgement.result.verdict,
        )
        for problem, attempt in attempts
    ]


RUNS = {
    "contest": (sum_row("7"), f"{RIGHT}  # é"),
    "wildcode": (FUNCTION | {"task_id": "BigCodeBench/7"}, "    return a + b  # é"),
    "humaneval": (FUNCTION | {"task_id": "HumanEval/7"}, "    return a + b  # é"),
    "cruxeval-output": (CRUX | {"id": "sample_7"}, "'aé'"),
    "bigo-predict": (BIGO | {"solution_id": "7_1"}, "O(n)"),
}


@pytest.mark.parametrize("name", RUNS)
def test_results_are_imported_alike_in_every_form(name, save, upsolve, tmp_path):
    row, code = RUNS[name]
    data = write_lines(tmp_path / "data", [row])
    given = [{"problem": next(iter(row.values())), "code": text} for text in (code, "wrong")]
    given = "--answers", write_lines(tmp_path / "answers", given), "--language", "python"
    assert upsolve("judge", name, "--data", data, *given, "--workers", 1).status == 0
    for format in (
        format for format in formats.FORMATS.values() if name in (format.benchmarks or ["contest"])
    ):
        assert upsolve("export", 1, "--format", format.name, "--out", save(b"")).status == 0
        path = tmp_path / "мои 数据 1" / "a file"
        expected = imported(path)
        assert expected[1]
        if format.name == "csv":
            sample, forms = path.read_text("utf-8-sig"), TEXT_FORMS
        else:
            sample, forms = [row.fields for row in read_rows(path)], DOCUMENT_FORMS
        # Every key of CRUXEval's generations is a problem's id, so none is unknown or repeated.
        skipped = (
            ("unknown keys", "keys that differ in case") if "generations" in format.name else ()
        )
        for form, saved in forms.items():
            if form not in skipped:
                assert imported(save(saved(sample))) == expected, (format.name, form)
        bad = {} if format.name == "csv" else BAD_ROWS
        for form, (saved, cause) in bad.items():
            if form in skipped:
                continue
            with pytest.raises(UpsolveError, match=f"a file(, line {len(sample)})?: .*{cause}"):
                imported(save(saved(sample)))
                pytest.fail(f"{format.name}: {form}")


def test_a_ccb_configuration_is_the_same_in_every_form(save):
    config = {"provider": "openai", "model": "é", "shots": 2, "ignore_time_limits": True}
    expected = ccb.Config(**config)
    for form, saved in DOCUMENT_FORMS.items():
        assert ccb._read(save(saved([config]))) == expected, form
    for saved, cause in BAD_ROWS.values():
        with pytest.raises(UpsolveError, match=f"a file(, line 1)?: .*{cause}"):
            ccb._read(save(saved([config])))
    with pytest.raises(UpsolveError, match="Did you mean shots"):
        ccb._read(save(b'{"provider": "openai", "model": "m", "shot": 2}'))


@pytest.mark.parametrize("name", TEXTS)
def test_text_gives_the_same_in_every_form(name, save):
    read, text, retyped = TEXTS[name]
    expected = read(save(text.encode()))
    assert expected
    for form, saved in TEXT_FORMS.items():
        assert read(save(saved(text))) == expected, form
    assert read(save((retyped or text).encode())) == expected
    with pytest.raises(UpsolveError, match=r"a file, line \d: this is not UTF-8"):
        read(save(text.encode("latin-1")))


@pytest.mark.parametrize("name", PACKAGES)
def test_packages_give_the_same_in_every_form(name, save):
    read, files, _ = PACKAGES[name]

    def folder(saved):
        first, *_ = [save(saved(text), f"сумма 1/{name}") for name, text in files.items()]
        return first.parent

    expected = read(path := folder(str.encode))
    assert [(problem.id, problem.time_limit, len(problem.tests)) for problem in expected] == [
        ("сумма 1", 1.5, 1)
    ]
    for form, saved in ENCODINGS.items():
        assert read(folder(saved)) == expected, form
    for inside in ("", "сумма 1/", "contest\\сумма 1\\"):
        with zipfile.ZipFile(f"{path}.zip", "w") as archive:
            for file, text in files.items():
                archive.writestr(inside + file, text)
                archive.writestr(f"__MACOSX/{inside}{file}", b"\0\5")
            archive.writestr(f"{inside}.DS_Store", b"\0")
        assert read(Path(f"{path}.zip")) == expected, inside
    with pytest.raises(UpsolveError, match="cut off"):
        read(save(Path(f"{path}.zip").read_bytes()[:-30]))
    with pytest.raises(UpsolveError, match=r"\.(md|yaml), line 1: this is not UTF-8"):
        read(folder(lambda text: text.encode("latin-1")))


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (ROWS["replay"], '{"problme": "a", "code": ""}', "line 1: .* Did you mean `problem`"),
        (ROWS["replay"], '{"problem": "a", "relpy": ""}', "line 1: .* Did you mean `reply`"),
        (ROWS["replay"], '{"problem": 1.10, "code": ""}', "line 1: .* Put it in quotes"),
        (ROWS["CCB"], '{"description": "", "test_case": []}', "Did you mean `test_cases`"),
        (TEXTS["toolchains"], '[cpp]\nflasg = ""', "line 2: .* Did you mean flags"),
        (TEXTS["toolchains"], '[cpp]\n["C++"]', "line 2: cpp is given twice"),
        (TEXTS["toolchains"], '[cpp]\nflags = "a"\nFlags = "b"', "line 1.* disagree"),
        (TEXTS["toolchains"], 'flags = "a"', "line 1: flags belongs under a language"),
        (TEXTS["toolchains"], '[cpp]\nflags = "-O', "cut off"),
        (TEXTS["toolchains"], "[cpp]\nflags = " + "[" * 5000, "nested too deeply"),
        (TEXTS["saved run"], 'model = "m"\nsampels = 2', "line 2: .* Did you mean samples"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_typo_is_named(reader, content, message, save):
    with pytest.raises(UpsolveError, match=f"a file.*{message}"):
        reader.read(save(content.encode()))
