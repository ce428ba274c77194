"""A wheel built from the sdist holds the whole package and runs away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from manual import example

from upsolve import __version__

ROOT = Path(__file__).parents[1]


def output(*command, cwd, **environment):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(kind, source, out):
    """Calls the backend itself, as a front end would download another copy of it."""
    hook = f"import sys, setuptools.build_meta as backend; backend.build_{kind}(sys.argv[1])"
    output(sys.executable, "-c", hook, out, cwd=source)
    (built,) = out.iterdir()
    return built


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """What a clone would hold. A build in the real one would leave files there, and reuse them."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("needs a git checkout")
    copy = tmp_path_factory.mktemp("checkout")
    names = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, names.split("\0")):
        if os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    return copy


@pytest.fixture(scope="module")
def sdist(checkout, tmp_path_factory):
    return build("sdist", checkout, tmp_path_factory.mktemp("sdist"))


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    unpacked = tmp_path_factory.mktemp("unpacked")
    output("tar", "--extract", "--strip-components=1", "--file", sdist, cwd=unpacked)
    return build("wheel", unpacked, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    offline = "--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"
    output(sys.executable, "-m", "pip", "install", *offline, "--target", target, wheel, cwd=target)
    return target


@pytest.fixture
def installed(site, tmp_path):
    """Runs a command that finds the wheel's upsolve first, and the libraries of this Python."""
    path = f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return lambda *command: output(*command, cwd=tmp_path, PATH=path, PYTHONPATH=str(site))


def test_the_wheel_holds_each_file_of_the_package_and_no_other(checkout, wheel):
    source = checkout / "src"
    expected = {
        str(Path(folder, name).relative_to(source))
        for folder, _, names in os.walk(source / "upsolve", followlinks=True)
        for name in names
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert "upsolve/cli/main.py" in expected


def test_the_sdist_has_no_links_and_only_what_a_build_needs(sdist):
    with tarfile.open(sdist) as archive:
        files = [member for member in archive if not member.isdir()]
    assert all(member.isfile() for member in files)
    top = {Path(member.name).parts[1] for member in files}
    assert top == {"MANIFEST.in", "PKG-INFO", "README.md", "pyproject.toml", "setup.cfg", "src"}


def test_the_command_and_the_module_give_the_version(installed, site):
    where = installed(sys.executable, "-c", "import upsolve; print(upsolve.__file__)")
    assert Path(where.strip()).is_relative_to(site)
    assert __version__ in installed("upsolve", "--version").split()
    assert __version__ in installed(sys.executable, "-m", "upsolve", "--version").split()


def test_the_plug_in_of_the_manual_runs(installed, tmp_path):
    (tmp_path / "katas.py").write_text(source := example("plug-ins.md", "python"))
    (tmp_path / "katas.jsonl").write_text(example("plug-ins.md", "json"))
    command = "run", "katas.py", "--data", "katas.jsonl", "--model", "reference", "--json"
    assert json.loads(installed("upsolve", *command))["verdicts"] == {"AC": 1}
    assert len(source.splitlines()) < 40


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rej", "rejudge"), ("run liv", "livecodebench"), ("run contest --base-u", "--base-url")],
)
def test_bash_completes(installed, typed, offered):
    script = """
        eval "$(_UPSOLVE_COMPLETE=bash_source upsolve)"
        COMP_WORDS=(upsolve "$@") COMP_CWORD=$#
        _upsolve_completion upsolve
        echo "${COMPREPLY[@]}"
    """
    assert installed("bash", "-c", script, "bash", *typed.split()).split() == [offered]
