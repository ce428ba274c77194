"""The libraries that tasks import: which they are, which are here, and how to get the rest."""

import functools
import glob
import logging
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from upsolve.data.errors import UpsolveError
from upsolve.judges.languages.toolchains import Installed

REFERENCE_PYTHON = "CPython 3.10."

# Slow to import, and safe to fork afterwards.
_SLOW_IMPORTS = (
    "numpy",
    "pandas",
    "matplotlib.pyplot",
    "seaborn",
    "sklearn",
    *(
        f"scipy.{module}"
        for module in ("stats", "linalg", "spatial", "optimize", "signal", "interpolate")
    ),
)
_IMPORT = re.compile(
    r"^[ \t]*(?:from +([\w.]+) +import +\(?([\w, ]*)|import +([\w., ]+)(?=[#;\r]|$))",
    re.MULTILINE,
)

_log = logging.getLogger(__name__)


class BuiltEnvironment(NamedTuple):
    python: Path
    pinned: bool
    installed: list[str]
    failed: list[str]
    unknown: list[str]  # imports whose package is not known, and is never guessed


def imports_of(*sources: str) -> tuple[str, ...]:
    names = set()
    for module, parts, modules in _IMPORT.findall("\n".join(sources)):
        listed = [part.split()[0] for part in (parts or modules).split(",") if part.strip()]
        names |= {module, *(f"{module}.{name}" for name in listed)} if module else set(listed)
    return tuple(sorted(name for name in names if not name.startswith(".")))


def third_party(imports: Iterable[str]) -> list[str]:
    return sorted({name.partition(".")[0] for name in imports} - sys.stdlib_module_names)


def worth_preloading(imports: Iterable[str]) -> tuple[str, ...]:
    """Pick the slow libraries among a task's imports. Preloading only these changes no verdict."""
    dotted = [f"{name}." for name in imports]
    return tuple(
        slow for slow in _SLOW_IMPORTS if any(name.startswith(f"{slow}.") for name in dotted)
    )


def installed_versions(python: Installed) -> dict[str, str]:
    """Read package versions from the metadata folders' names, without starting Python."""
    versions = {}
    for root in (
        folder for folder in reversed(python.readable) if folder.startswith(python.home + "/")
    ):
        for path in glob.glob(f"{glob.escape(root)}/*/*-packages/*-info"):
            name, _, version = os.path.splitext(os.path.basename(path))[0].partition("-")
            versions[name.lower()] = version.partition("-")[0]
    return dict(sorted(versions.items()))


def build_environment(folder: Path, python: Installed, imports: Iterable[str]) -> BuiltEnvironment:
    """Build a virtual environment with these imports' packages, or add to an existing one."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        raise UpsolveError(f"{folder} exists, and is not a virtual environment.")
    names, pinned = third_party(imports), python.version.startswith(REFERENCE_PYTHON)
    pins = sorted({pin for name in names for pin in _packages().get(name, "").split()})
    wanted = pins if pinned else [pin.partition("==")[0] for pin in pins]
    if subprocess.run([python.compiler, "-m", "venv", folder], stdout=sys.stderr).returncode:
        raise UpsolveError(f"{python.compiler} could not make a virtual environment in {folder}.")
    constraints = folder / "constraints.txt"  # so that what comes in as a dependency is pinned too
    every_pin = {pin for line in _packages().values() for pin in line.split()}
    constraints.write_text("\n".join(sorted(every_pin)) if pinned else "")
    own_python = folder / "bin" / "python"

    def install(packages: list[str]) -> list[str]:
        """Install packages and return those that failed, which bisection finds."""
        if not packages:
            return []
        _log.info("Installing %s", " ".join(packages))
        command = [str(own_python), "-m", "pip", "install", "--quiet", "-c", str(constraints)]
        if not subprocess.run([*command, *packages], stdout=sys.stderr).returncode:
            return []
        half = len(packages) // 2
        return install(packages[:half]) + install(packages[half:]) if half else packages

    failed = install(wanted)
    unknown = [name for name in names if name not in _packages()]
    return BuiltEnvironment(
        own_python,
        pinned,
        [package for package in wanted if package not in failed],
        failed,
        unknown,
    )


@functools.cache
def _packages() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
