"""Starts `vllm serve`, where the old command would have loaded the model itself."""

import contextlib
import http.client
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

from upsolve.cli.output import say
from upsolve.data.errors import UpsolveError

ADAPTER = "adapter"  # the name under which a LoRA is served

_HOST = "127.0.0.1"
_STOP_S = 30


class Vllm:
    def __init__(self, given: dict[str, Any]) -> None:
        self._command = [
            "vllm",
            "serve",
            given["model"],
            "--tensor-parallel-size",
            str(given["tp"]),
        ]
        for flag, name in (
            ("--max-model-len", "max_model_len"),
            ("--revision", "revision"),
            ("--tokenizer", "tokenizer_name"),
        ):
            if given[name]:
                self._command += [flag, str(given[name])]
        if given["trust_remote_code"]:
            self._command.append("--trust-remote-code")
        if given["lora_path"]:
            self._command += ["--enable-lora", "--lora-modules", f"{ADAPTER}={given['lora_path']}"]
        if not shutil.which("vllm"):
            raise UpsolveError(
                f"vllm is not installed here. Where it is, start:\n  {shlex.join(self._command)}",
                "Then add --base_url http://HOST:8000/v1 to this command.",
            )
        with socket.create_server((_HOST, 0)) as free:
            self._port = free.getsockname()[1]
        self._command += ["--host", _HOST, "--port", str(self._port)]
        self.url = f"http://{_HOST}:{self._port}/v1"

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        say(f"Starting {shlex.join(self._command)}")
        # In a session of its own, so that Ctrl-C does not cut off the replies in flight.
        server = subprocess.Popen(
            self._command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__, start_new_session=True
        )
        try:
            while not self._is_ready():
                if server.poll() is not None:
                    raise UpsolveError(f"vllm ended with status {server.returncode} as it started.")
                time.sleep(0.1)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
                try:
                    server.wait(_STOP_S)
                except subprocess.TimeoutExpired:
                    os.killpg(server.pid, signal.SIGKILL)
            server.wait()

    def _is_ready(self) -> bool:
        """Whether the model is loaded. vLLM opens its port long before that."""
        try:
            with contextlib.closing(http.client.HTTPConnection(_HOST, self._port, 2)) as probe:
                probe.request("GET", "/health")
                return probe.getresponse().status != http.HTTPStatus.SERVICE_UNAVAILABLE
        except (OSError, http.client.HTTPException):
            return False
