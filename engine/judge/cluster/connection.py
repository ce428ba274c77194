"""Connects this process to a Ray cluster, without sending it the user's keys or files."""

import contextlib
import logging
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from unittest import mock
from urllib.parse import urlsplit

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.text import clip

_NO_UPLOAD_ENV = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that reporting is off
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or it uploads the working folder
}
_LOOPBACK_ENV = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # on Linux too: listen on 127.0.0.1
_INHERITED_ENV = re.compile(
    r"PATH|LANG|LC_\w+|TMPDIR|USER|LD_LIBRARY_PATH|PYTHON(PATH|HOME)|VIRTUAL_ENV|CONDA_PREFIX"
    r"|(JAVA|RUSTUP|CARGO)_HOME|UPSOLVE_NODE|RAY_\w+"
)

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray

    if ray.is_initialized():  # by the script that called us, which also ends it
        yield
        return
    if address != "auto":
        _check_reachable(address)
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        # Ray would publish our command line, and with it any --api-key.
        with mock.patch("ray._private.utils.get_entrypoint_name", return_value="upsolve"):
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:
        ray.shutdown()
        raise UpsolveError(
            f"--ray {address}: the cluster could not be joined: {clip(str(error), 300)}\n",
            "Run upsolve on one of its nodes, with the same Ray and Python.",
        ) from error
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)
    try:
        yield
    finally:
        ray.shutdown()


def joined(address: str, cache: Cache, cores: int) -> contextlib.ExitStack:
    """Connect to a cluster. Closing the result disconnects, and stops a `local` cluster."""
    os.environ.update(_NO_UPLOAD_ENV)  # Ray reads its settings as it is imported
    with contextlib.ExitStack() as stack:
        if address == "local":
            address = stack.enter_context(_local_cluster(cache, cores))
        _log.info("Joining the Ray cluster at %s", address)
        stack.enter_context(_connected(address))
        return stack.pop_all()


def _check_reachable(address: str) -> None:
    """Fail quickly if nothing listens at the address, which Ray would retry for many minutes."""
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if not (url.hostname and url.port):
            raise ValueError("no port")
        socket.create_connection((url.hostname, url.port), timeout=10).close()
    except ValueError as error:
        raise UpsolveError(
            f"--ray cannot be {address!r}.", "Give HOST:PORT, auto or local."
        ) from error
    except OSError as error:
        raise UpsolveError(
            f"--ray {address}: no cluster answers there ({error.strerror or error}).",
            "Start one with `ray start --head`, or give --ray local.",
        ) from error


@contextlib.contextmanager
def _local_cluster(cache: Cache, cores: int) -> Iterator[str]:
    """Start Ray in a child process that inherits no key and ends even if this one is killed."""
    _log.info("Starting Ray")
    if "ray" not in sys.modules:
        # Whoever can reach Ray can run code in it, and other users can reach our loopback.
        os.environ.update(
            _LOOPBACK_ENV, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32)
        )
    environment = {
        name: value for name, value in os.environ.items() if _INHERITED_ENV.fullmatch(name)
    }
    environment |= _LOOPBACK_ENV | {"UPSOLVE_CACHE": str(cache.root)}
    environment["UPSOLVE_JUDGE_HOME"] = os.path.expanduser("~")
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "upsolve.engine.judge.cluster.local", str(cores)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=environment,
            text=True,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdout
        if not (address := process.stdout.readline().strip()):
            stderr.seek(0)
            raise UpsolveError(f"--ray local: Ray did not start:\n{stderr.read()[-800:]}")
        yield address
