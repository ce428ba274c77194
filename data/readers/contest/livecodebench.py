"""Rows of LiveCodeBench's code generation set."""

import base64
import pickletools
import zlib
from typing import Any

from msgspec import Struct

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import ContestProblem, Lines, ReturnValue
from upsolve.data.readers.contest.common import cases
from upsolve.data.readers.rows import Row

MAX_UNPACKED_BYTES = 1 << 30
_TIME_S = 6.0
_MEMORY_MB = 2048
_PICKLE_FRAMING = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP"}


class _Test(Struct):
    input: str
    output: str
    testtype: str = ""


class _Tests(Struct):
    private_test_cases: tuple[_Test, ...] = ()


class _Metadata(Struct, frozen=True):
    func_name: str = ""


class _Fields(Struct):
    question_content: str
    question_id: str = ""
    question_title: str = ""
    platform: str = ""
    difficulty: str = ""
    contest_date: str = ""
    starter_code: str = ""
    public_test_cases: tuple[_Test, ...] = ()
    private_test_cases: Any = ""  # the tests, or their JSON text, or that text packed
    metadata: _Metadata = _Metadata()


def read(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Fields)
    public, private = fields.public_test_cases, _private_tests(fields.private_test_cases, row.where)
    function = fields.metadata.func_name
    if not function and any(
        test.testtype.strip().lower() == "functional" for test in public + private
    ):
        raise UpsolveError(f"{row.where}: the tests are functional, but there is no `func_name`.")
    return ContestProblem(
        id=fields.question_id.strip() or fields.question_title.strip(),
        title=fields.question_title.strip() or fields.question_id.strip(),
        statement=fields.question_content.strip(),
        categories=(fields.platform,) if fields.platform else (),
        difficulty=fields.difficulty.lower(),
        date=fields.contest_date,
        time_limit=_TIME_S,
        memory_mb=_MEMORY_MB,
        tests=cases("public", ((test.input, test.output) for test in public), cache, example=True)
        + cases("private", ((test.input, test.output) for test in private), cache),
        checker=ReturnValue(function) if function else Lines(),
        starter_code=fields.starter_code,
    )


def _private_tests(value: object, where: str) -> tuple[_Test, ...]:
    if isinstance(value, str) and value and not value.lstrip().startswith("["):
        try:
            value = _pickled_text(_inflate(base64.b64decode(value)))
        except (ValueError, zlib.error) as error:
            raise UpsolveError(f"{where}: cannot unpack `private_test_cases`: {error}.") from None
    return Row({"private_test_cases": value}, where).parse(_Tests).private_test_cases


def _inflate(packed: bytes) -> bytes:
    inflater = zlib.decompressobj()
    content = inflater.decompress(packed, MAX_UNPACKED_BYTES)
    if len(content) == MAX_UNPACKED_BYTES:
        raise ValueError(f"it reaches the limit of {MAX_UNPACKED_BYTES:,} bytes")
    if not inflater.eof:
        raise ValueError("it is cut off midway")
    return content


def _pickled_text(pickle: bytes) -> str:
    """The one string in a pickle. Its opcodes are only listed, never run."""
    opcodes = (step for step in pickletools.genops(pickle) if step[0].name not in _PICKLE_FRAMING)
    first = next(opcodes, None)
    if not first or "UNICODE" not in first[0].name or next(opcodes, None):
        raise ValueError("its pickle holds something other than one string")
    return str(first[1])
