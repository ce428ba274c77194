"""A value is converted to its field's type only where the meaning is plain."""

import pytest
from msgspec import Struct

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.rows import Row


class Fields(Struct):
    task_id: str
    size: int = 7
    flag: bool = False
    tags: tuple[str, ...] = ()


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"task_id": 3, "size": " 4 ", "flag": "True", "other": 0}, Fields("3", 4, True)),
        ({"TaskId": "a", "SIZE": None, "flag": ""}, Fields("a")),
        ({"task_id": "a", "Task_ID": None, "tags": '["x"]'}, Fields("a", tags=("x",))),
        ({"task_id": "\ud800", "tags": ["\udc00"]}, Fields("\ufffd", tags=("\ufffd",))),
    ],
)
def test_parsing_is_lenient(fields, expected):
    assert Row(fields, "here").parse(Fields) == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [({}, "missing key `task_id`"), ({"task_id": "a", "size": "big"}, ".* at `size`")],
)
def test_parsing_names_the_place_and_the_cause(fields, message):
    with pytest.raises(UpsolveError, match=f"file, line 2: {message}"):
        Row(fields, "file, line 2").parse(Fields)
