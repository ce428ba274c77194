"""Rows stream in bounded memory, and a bad file is refused with its line and cause."""

import gzip
import json
import tracemalloc

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upsolve.data.errors import UpsolveError
from upsolve.data.readers import json_rows
from upsolve.data.readers.rows import read_rows

ROWS = [{"id": 1, "text": "é\u2028}\n"}, {"id": 2, "text": "]"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
FORMS = {
    "lines": LINES.encode(),
    "no final newline": LINES.encode()[:-1],
    "CRLF and blank lines": LINES.replace("\n", "\r\n\r\n").encode(),
    "byte-order mark": LINES.encode("utf-8-sig"),
    "joined files": LINES.replace("\n", "\n\ufeff").encode("utf-8-sig"),
    "UTF-16": LINES.encode("utf-16"),
    "UTF-16 without a mark": LINES.encode("utf-16-be"),
    "array": json.dumps(ROWS).encode(),
    "indented array": json.dumps(ROWS, indent=2).encode(),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "gzip": gzip.compress(LINES.encode(), mtime=0),
    "gzip of a UTF-16 array": gzip.compress(json.dumps(ROWS).encode("utf-16"), mtime=0),
}
BAD = {
    "empty": (b" \n", "is empty"),
    "empty array": (b"[]", "is empty"),
    "cut line": (b'{"a": 1}\n{"a": "x', "line 2: the file is cut off"),
    "cut array": (b'[{"a": 1},\n', "cut off"),
    "cut character": ('{"a": "é'.encode()[:-1], "cut off"),
    "cut gzip": (FORMS["gzip"][:-12], "cut off"),
    "cut Parquet": (b"PAR1" + bytes(50), "cut off"),
    "bad line": (b'{"a": 1}\n\n{"a": oops}\n{"a": 3}\n', "line 3: not valid JSON"),
    "bad end": (b'{"a": 1,\n "b": 2,}', "line 2: not valid JSON"),
    "prose": (b"id,title\n1,Sum\n", "line 1: 'id,title' is not a JSON object"),
    "numbers": (b"[1, 2]", "not a JSON object"),
    "binary": (b"\x89PNG\r\n\x1a\n", "not UTF-8"),
    "deep": (b'{"a":' + b"[" * 100_000, "nested too deeply"),
}
QUICK = settings(max_examples=40)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
TABLES = st.lists(st.dictionaries(st.text(), VALUES, max_size=3), min_size=1, max_size=4)


def read(folder, content):
    (folder / "rows").write_bytes(content)
    return [row.fields for row in read_rows(folder / "rows")]


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_the_same_rows(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == ROWS


@pytest.mark.parametrize("case", BAD)
def test_bad_files_are_explained(tmp_path, case):
    content, message = BAD[case]
    with pytest.raises(UpsolveError, match=message):
        read(tmp_path, content)


def test_a_bad_byte_far_into_a_file_is_named_by_line(tmp_path):
    rows = '{"a": "éé"}\n'.encode() * 100_000
    with pytest.raises(UpsolveError, match="line 100001: byte 0xe9 is not UTF-8"):
        read(tmp_path, gzip.compress(rows + b'{"a": "\xe9"}\n'))


def test_missing_data_is_explained(tmp_path):
    with pytest.raises(UpsolveError, match="does not exist"):
        list(read_rows(tmp_path / "absent"))
    with pytest.raises(UpsolveError, match="no data files"):
        list(read_rows(tmp_path))


def test_a_hub_folder_is_read_in_name_order(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "README.md").write_text("A card")
    (tmp_path / "dataset_infos.json").write_text("{}")
    for number, row in enumerate(ROWS):
        table = pyarrow.Table.from_pylist([row])
        pyarrow.parquet.write_table(table, tmp_path / f"data/test-{number}.parquet")
    found = list(read_rows(tmp_path))
    assert [row.fields for row in found] == ROWS
    assert found[1].where.endswith("test-1.parquet, row 1")


def test_an_array_on_one_line_is_not_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(json_rows, "_BLOCK_BYTES", 1 << 16)
    (tmp_path / "rows").write_text(json.dumps([{"a": "x" * 10_000}] * 1000))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_rows(tmp_path / "rows")) == 1000
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_an_endless_row_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_rows, "_BLOCK_BYTES", 10)
    (tmp_path / "rows").write_bytes(b'{"a": "' + b"x" * 1000 + b'"}')
    with pytest.raises(UpsolveError, match="longer than 100"):
        list(read_rows(tmp_path / "rows", max_chars=100))


@QUICK
@given(TABLES, st.sampled_from([None, 1]), st.integers(1, 30))
def test_rows_survive_being_read_in_any_pieces(tmp_path_factory, table, indent, piece):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_rows, "_BLOCK_BYTES", piece)
        content = json.dumps(table, indent=indent, ensure_ascii=bool(piece % 2)).encode()
        assert read(tmp_path_factory.getbasetemp(), content) == table


@QUICK
@given(TABLES, st.data())
def test_an_array_cut_anywhere_says_so(tmp_path_factory, table, data):
    content = json.dumps(table, indent=1).encode()
    cut = data.draw(st.integers(1, len(content) - 1))
    with pytest.raises(UpsolveError, match="cut off"):
        read(tmp_path_factory.getbasetemp(), content[:cut])


@pytest.mark.parametrize(
    ("start", "filler", "cause"),
    [
        (b'{"a": "', b"x", "longer than 20,000,000 characters"),
        (b'{"a": "', b'\\"', "longer than 20,000,000 characters"),
        (b'{"a": [', b"0,", "more than 1,000 strings"),
        (b'{"a": ', b"[", "nested too deeply"),
        (b"", b" ", "blanks"),
        (b"", b"\0", "not a JSON object"),
    ],
)
def test_a_gzip_bomb_is_refused_in_bounded_memory(tmp_path, monkeypatch, start, filler, cause):
    for name, small in (("_IN_MEMORY_BYTES", 1), ("MAX_VALUES", 1000), ("MAX_BLANK_CHARS", 1000)):
        monkeypatch.setattr(json_rows, name, small)
    monkeypatch.setattr(json_rows, "_BLOCK_BYTES", 1 << 16)
    (tmp_path / "bomb").write_bytes(gzip.compress(start) + gzip.compress(filler * 10**6) * 4000)
    tracemalloc.start()
    try:
        with pytest.raises(UpsolveError, match=f"bomb, line 1: .*{cause}"):
            list(read_rows(tmp_path / "bomb", max_chars=20_000_000))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_line_that_breaks_off_in_a_long_row_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(json_rows, "_BLOCK_BYTES", 8)
    (tmp_path / "rows").write_text('{}\n{"a": "' + "x" * 50 + "\n" + '{"a": 1}\n' * 50)
    with pytest.raises(UpsolveError, match=r"line 2: .*cut off inside a string"):
        list(read_rows(tmp_path / "rows", max_chars=100))


def test_a_huge_parquet_row_is_refused(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"a": ["x" * 5000]}), tmp_path / "rows")
    with pytest.raises(UpsolveError, match="row 1: the row holds more than 1,000 bytes"):
        list(read_rows(tmp_path / "rows", max_chars=1000))
