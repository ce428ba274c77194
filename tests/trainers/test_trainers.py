"""The real trainers call the rewards and the server.

These are opt-in: UPSOLVE_TRAINERS names the Python of an environment with upsolve, verl, TRL and
sandbox-fusion. Run them with -s to see what each printed.
"""

import os
import subprocess
from pathlib import Path

import pytest
from serving import serving

PYTHON = os.environ.get("UPSOLVE_TRAINERS")

pytestmark = pytest.mark.skipif(not PYTHON, reason="set UPSOLVE_TRAINERS to a Python with verl")


def call(script, *arguments, folder):
    command = [PYTHON, Path(__file__).with_name(script), *arguments]
    subprocess.run(command, cwd=folder, env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True)


def test_verls_loader_and_managers(tmp_path):
    call("call_verl.py", folder=tmp_path)


def test_two_steps_of_trls_grpo(tmp_path):
    call("call_trl.py", folder=tmp_path)


def test_both_sandbox_fusion_clients(tmp_path):
    with serving(UPSOLVE_SERVE_TOKEN="secret") as served:
        call("call_sandbox_fusion.py", f"{served.url}/secret", folder=tmp_path)
