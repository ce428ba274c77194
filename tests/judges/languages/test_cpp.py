"""A precompiled header saves time, and never changes what compiles."""

import pytest
from judging import judge

from upsolve.judges.languages import building, cpp


@pytest.fixture
def commands(monkeypatch):
    """The build commands that have been run."""
    commands, run_tool = [], building.run_tool
    monkeypatch.setattr(
        building,
        "run_tool",
        lambda box, command, cpu_s: commands.append(command) or run_tool(box, command, cpu_s),
    )
    return commands


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("// hi\n#include <vector>\n/* x */ #include<map> // y\n#include <cstdio>\n", "map vector"),
        ("#include <vector>\n#define int long long\n#include <map>\n", "vector"),
        ("#define _GLIBCXX_DEBUG\n#include <vector>\n", ""),
        ("#pragma GCC optimize(3)\n#include <bits/stdc++.h>\n", ""),
        ("/* #include <vector> */\n// #include <map>\nint x;", ""),
        ("// spliced \\\n#include <vector>\n", ""),
        ("// spliced \\ \n#include <vector>\n", ""),
        ("#if 0\n#include <vector>\n#endif\n", ""),
        ("#include <map>\n#include <bits/stdc++.h>\n", "bits/stdc++.h"),
    ],
)
def test_only_what_comes_before_anything_else_is_precompiled(source, names):
    assert cpp.opening_includes(source.encode()) == names.split()


def test_a_header_is_used_and_a_program_is_compiled_once(context, commands):
    code = '#include <stack>\n#include <cstdio>\nint main() { std::stack<int> s; puts("ok"); }'
    toolchain = {"flags": "-O1 -Winvalid-pch -Werror"}
    assert judge(context, code, "cpp", [("", "ok")] * 2, toolchain).verdict == "AC"
    [command] = commands
    assert "-include" in command


def test_a_missing_include_stays_a_compile_error(context):
    body = "int main() { std::map<int, int> m; std::stack<int> s; }"
    both = judge(context, f"#include <map>\n#include <stack>\n{body}", "cpp", [("", "")])
    assert both.verdict == "AC"
    result = judge(context, f"#include <stack>\n{body}", "cpp")
    assert result.verdict == "CE"
    assert result.message.startswith("main.cpp:")
    assert "opening.h" not in result.message


@pytest.mark.parametrize("name", ["beta", "promise", "filesystem"])
def test_a_clash_with_a_rarely_used_name_stays_a_compile_error(name):
    source = "#include <bits/stdc++.h>\nusing namespace std;\nint {}; int main() {{}}"
    assert "#define _GLIBCXX" in cpp.header_text(source.format("alpha").encode())
    assert "#define _GLIBCXX" not in cpp.header_text(source.format(name).encode())


def test_the_prelinked_runtime_is_used_unless_a_program_replaces_part_of_it(each_context, commands):
    code = """#include <iostream>
        struct Early { Early() { std::cout << "first "; } ~Early() { std::cout << " last"; } } e;
        thread_local int caught = 1;
        int main() { try { std::string().at(1); } catch (std::exception&) { std::cout << caught; } }
    """
    assert judge(each_context, code, "cpp", [("", "first 1 last")]).verdict == "AC"
    [command] = commands
    assert command[-1].endswith("runtime.o")

    own_new = """#include <iostream>
        char pool[1 << 20]; size_t used;
        void* operator new(size_t size) { return pool + (used += 1 << 10); }
        void operator delete(void*) noexcept {}
        int main() { int* volatile number = new int; std::cout << (used > 0); }
    """
    assert judge(each_context, own_new, "cpp", [("", "1")]).verdict == "AC"
