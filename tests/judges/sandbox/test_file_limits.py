"""A program that fills files without end gets OLE, whatever its runtime makes of the refusal."""

import pytest
from judging import judge, needs

from upsolve.judges.functions.jobs import Call
from upsolve.judges.languages.toolchains import toolchain_for

FILL = "while True: f.write(b'x' * (1 << 20))"
PROGRAMS = {
    "one file": f"f = open('a', 'wb')\n{FILL}",
    "a file with no name": f"import tempfile\nf = tempfile.TemporaryFile()\n{FILL}",
    "the error is caught": f"f = open('a', 'wb', 0)\ntry:\n {FILL}\nexcept OSError: print('ok')",
    "many files": "for n in range(999): open(str(n), 'wb').write(b'x' * (8 << 20))",
    "files that are tidied away": "import tempfile\nwith tempfile.TemporaryDirectory() as d:\n"
    " for n in range(999): open(f'{d}/{n}', 'wb').write(b'x' * (8 << 20))",
}
JAVA = """class A { public static void main(String[] a) throws Exception {
    var file = new java.io.File("a");
    var out = new java.io.FileOutputStream(file);
    file.delete();
    for (var block = new byte[1 << 20];;) out.write(block);
} }"""


@pytest.mark.parametrize("python", ["{python}", pytest.param("pypy3", marks=needs("pypy3"))])
def test_python(each_context, python):
    toolchain = toolchain_for("python", {"python": {"compiler": python}})
    for name, code in PROGRAMS.items():
        program = judge(
            each_context, code, toolchain={"compiler": python}, memory_mb=1024, time_limit_s=20
        )
        call = Call(
            sandbox="auto", toolchain=toolchain, code=code, call="1", expected="1", time_limit_s=20
        )
        assert (program.verdict, call.run(each_context).verdict) == ("OLE", "OLE"), name


@needs("javac")
def test_java(each_context):
    assert judge(each_context, JAVA, "java", time_limit_s=20).verdict == "OLE"


def test_a_file_within_the_limit_is_allowed(each_context):
    code = "open('a', 'wb').write(b'x' * (64 << 20)); print('ok')"
    assert judge(each_context, code).verdict == "AC"
    assert judge(each_context, "open('no/such')").verdict == "RE"
