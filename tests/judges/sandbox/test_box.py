"""Files go in and out of a box, and nothing that a program does can redirect them."""

import pytest

from upsolve.judges.languages.toolchains import locate, toolchain_for
from upsolve.judges.sandbox import SandboxError
from upsolve.judges.sandbox.monitor import run_tool


@pytest.fixture
def box(each_context):
    box = each_context.box("build", locate(toolchain_for("python", {})))
    box.load({})
    return box


def test_only_plain_files_are_taken_out(box, tmp_path):
    (private := tmp_path / "private").write_text("secret")
    script = f"echo made > plain; ln -s {private} link; mkfifo pipe; mkdir folder"
    assert run_tool(box, ["/bin/sh", "-c", script]) is None
    assert box.files() == {"plain": b"made\n"}


def test_a_files_name_cannot_lead_out_of_its_folder(box, tmp_path):
    for name in ("../outside", str(tmp_path / "outside")):
        with pytest.raises(SandboxError, match="leads out"):
            box.put({name: b""})


def test_nothing_is_left_of_the_last_program(box):
    box.load({"first": b""})
    box.put({"note": b""})
    box.load({"second": b""})
    listing = run_tool(box, ["/bin/sh", "-c", f"ls -A {box.program}; ls -A; false"])
    assert listing == "second"
