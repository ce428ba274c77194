"""A language is a table of settings, and a bad one is refused before anything is judged."""

import pytest
from judging import judge, needs, output_of

from upsolve.data.errors import UpsolveError
from upsolve.judges.languages.toolchains import read_overrides

SHELL = """[shell]
compiler = "sh"
source = "main.sh"
build = "{compiler} -n {sources}"
run = "{compiler} {program}/main.sh"
"""


def test_one_table_adds_a_language(context, tmp_path):
    (path := tmp_path / "toolchains.toml").write_text(SHELL)
    table = read_overrides(path)["shell"]
    for code, verdict in (("echo ok", "AC"), ("echo no", "WA"), ("exit 3", "RE"), ("if", "CE")):
        assert judge(context, code, "shell", toolchain=table).verdict == verdict


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            'build = "{compiler} -o {program}/main main.c"',
            "`build`: there is no placeholder {program}",
        ),
        ('build = "{compiler} -x{flags}"', "`build`: there is no placeholder {flags}"),
        ('home = "{home}/bin/where"', "`home`: there is no placeholder {home}"),
        ('run = "{binary}"', "`run`: there is no placeholder {binary}"),
        ('run = ""', "`run`: it is empty"),
        ('source = ""', "`source`: it is empty"),
        ('source = "/home/me/main.c"', "`source`: it must be a file name"),
        ('flags = "\'"', "`flags`: No closing quotation"),
        ('flags = "-O2\\u00a0-static"', "`flags`: it has a no-break space"),
        ('entry = "main("', "`entry`: missing )"),
    ],
)
def test_a_table_that_could_not_be_used_is_refused(tmp_path, line, message):
    (path := tmp_path / "toolchains.toml").write_text(f"[c]\n{line}\n")
    with pytest.raises(UpsolveError) as refusal:
        read_overrides(path)
    assert f"{path}, [c]" in str(refusal.value) and message in str(refusal.value)


@needs("clang++")
def test_another_compiler_and_standard(each_context):
    code = '#include <iostream>\nint main() { std::cout << __clang__ << " " << __cplusplus; }'
    toolchain = {"compiler": "clang++", "flags": "-std=c++17 -O2"}
    assert output_of(each_context, code, "cpp", toolchain=toolchain) == "1 201703"


@needs("pypy3")
def test_pypy(each_context):
    code = "import sys; print(sys.implementation.name)"
    assert output_of(each_context, code, toolchain={"compiler": "pypy3"}) == "pypy"
    assert judge(each_context, "print(", toolchain={"compiler": "pypy3"}).verdict == "CE"


@needs("rustc")
def test_rust_is_only_configuration(each_context):
    assert judge(each_context, 'fn main() { println!("ok"); }', "rust").verdict == "AC"
    assert judge(each_context, "fn main() { missing(); }", "rust").verdict == "CE"
