import json
import os
import subprocess

import pytest
from helpers import spawn
from manual import PROJECT

RELEASE_COMMIT = "d8c48bd"  # 0.1.0


class Release:
    """The released program, run from its own source."""

    def __init__(self, folder):
        self._source = folder / "src"

    def start(self, *arguments):
        return spawn(*arguments, env=os.environ | {"PYTHONPATH": str(self._source)})

    def __call__(self, *arguments):
        out, err = self.start(*arguments, "--json").communicate()
        assert out, err
        return json.loads(out)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE_COMMIT], cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs release 0.1.0 from git's history")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return Release(folder)
