"""A real Ray cluster on loopback. Each node has its own cache and temporary folder."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from helpers import wait_until

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it looks for the machine's outward address
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.urandom(16).hex(),
}
# A second node needs that switch on. Ray would then swap 127.0.0.1 for the outward address.
RAY = """
import os
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
from ray._private import services
from ray.scripts import scripts
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
services.node_ip_address_from_perspective = lambda address=None: "127.0.0.1"
scripts.main()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ray", dir="/tmp"))  # short, for its sockets
        # Without this file in its home, Ray asks the clouds' metadata addresses where it is.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.nodes = {}

    def start(self, name, cpus=1, **environment):
        """The first node is the head."""
        role = [f"--address={self.address}"]
        if not self.nodes:
            role = ["--head", f"--port={self.port}", "--include-dashboard=false", "--no-monitor"]
            role += [f"--temp-dir={self.folder}", "--disable-usage-stats"]
        home, log = self.folder / name, self.folder / f"{name}.log"
        (home / "tmp").mkdir(parents=True)
        own = {"HOME": self.folder, "TMPDIR": home / "tmp", "UPSOLVE_CACHE": home / "cache"}
        own |= {"UPSOLVE_NODE": name, "PATH": os.environ["PATH"], "PYTHONUNBUFFERED": "1"}
        own["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        with log.open("w") as file:
            self.nodes[name] = node = subprocess.Popen(
                [
                    *(sys.executable, "-c", RAY, "start", "--block", *role),
                    *("--node-ip-address=127.0.0.1", f"--num-cpus={cpus}", "--num-gpus=0"),
                    *('--resources={"TPU": 0}', "--object-store-memory=200000000"),
                    *("--min-worker-port=0", "--max-worker-port=0"),
                    "--dashboard-agent-listen-port=0",
                ],
                env=QUIET | own | environment,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        wait_until(lambda: "runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()

    def family(self, name):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(self.nodes[name].pid).children(recursive=True)
        return []

    def kill(self, name):
        node = self.nodes[name]
        family = self.family(name)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(node.pid, signal.SIGKILL)
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.nodes.pop(name).wait()

    def close(self):
        for name in reversed(list(self.nodes)):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)
