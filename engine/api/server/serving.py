"""Starts the server, and drains it on SIGTERM or Ctrl-C."""

import os
import re
import signal
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from upsolve.data.errors import UpsolveError
from upsolve.engine.api.server.guard import Guard, is_loopback
from upsolve.engine.api.server.routes import Routes, ServerLimits
from upsolve.engine.api.server.sandbox_fusion import INTERPRETERS
from upsolve.engine.api.standalone import Judge
from upsolve.engine.runs.open_files import raise_open_file_limit

_BACKLOG = 4096  # verl opens a connection for each test
_MAX_HEAD_BYTES = 1 << 20


class _Protocol(HttpToolsProtocol):
    """Limits a request's line and headers, which uvicorn does only with its slower parser."""

    _head_bytes: int | None = None  # None once the headers have ended

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes = 0

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self.send_400_response("The request's headers are larger than 1 MB.")


def serve(
    host: str, port: int, limits: ServerLimits, say: Callable[[str], None], **options: Any
) -> None:
    token = os.environ.pop("UPSOLVE_SERVE_TOKEN", "").strip()  # so that no worker inherits it
    if not (token or is_loopback(host)):
        raise UpsolveError(
            f"Anyone who can reach {host or 'this machine'} could run programs here.",
            "Set UPSOLVE_SERVE_TOKEN to a secret, or leave out --host.",
        )
    if not re.fullmatch(r"[!-~]*", token):
        raise UpsolveError("UPSOLVE_SERVE_TOKEN may hold only ASCII, and no spaces.")
    raise_open_file_limit(_BACKLOG)
    with _listen(host, port) as listener, Judge(languages=INTERPRETERS, **options) as judge:
        config = uvicorn.Config(
            Guard(Routes(judge, limits).app(), token, local=is_loopback(host)),
            http=_Protocol,
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,  # a path may hold the token
            proxy_headers=False,
            backlog=_BACKLOG,
            timeout_keep_alive=75,
        )
        server = uvicorn.Server(config)
        for number in (signal.SIGINT, signal.SIGTERM):  # which uvicorn raises again as it returns
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        address = f"[{host}]" if ":" in host else host
        say(
            f"Judging at http://{address}:{listener.getsockname()[1]} with {judge.workers} workers."
        )
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise UpsolveError(f"Cannot listen on {host}, port {port}: {why}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
