"""A Java compiler that stays running in its own box, since starting one costs a second."""

import contextlib
import socket
from pathlib import Path

from upsolve.data.text import clip
from upsolve.judges.sandbox.box import SandboxError
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.toolchains import Installed
from upsolve.judges.workshop import Workshop

_DEADLINE_S = 180
_COMMAND = (
    "{home}/bin/java -Xmx1g -Xss16m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
    " -Xlog:disable -Duser.language=en {program}/Compile.java {work} {flags}"
)


class JavaCompiler:
    @classmethod
    def compile(
        cls, workshop: Workshop, installed: Installed, source: bytes
    ) -> dict[str, bytes] | str:
        """The program's files, or the compiler's message."""
        key = "javac", installed
        try:
            return workshop.keep(key, lambda: cls(workshop, installed))._compile(source)
        except TimeoutError:
            workshop.drop(key)
            return "The compiler took too long."

    def __init__(self, workshop: Workshop, installed: Installed) -> None:
        self._open = contextlib.ExitStack()
        self._box = self._open.enter_context(contextlib.closing(workshop.new_box(installed)))
        self._box.load({"Compile.java": Path(__file__).with_name("Compile.java").read_bytes()})
        self._log = self._open.enter_context(Stream())
        self._channel, theirs = socket.socketpair()
        self._open.enter_context(self._channel).settimeout(_DEADLINE_S)
        command = installed.command(_COMMAND, program=self._box.program, work=self._box.work)
        with theirs:  # nobody watches it: its heap and the deadline are its limits
            streams = theirs.fileno(), theirs.fileno(), self._log.fd
            self._box.start(command, streams, stack_mb=16, file_bytes=64 << 20)

    def close(self) -> None:
        self._open.close()

    def _compile(self, source: bytes) -> dict[str, bytes] | str:
        self._box.tidy()
        self._box.put({"Main.java": source})
        with contextlib.suppress(ConnectionError):
            self._channel.send(b".")
            if self._channel.recv(1):
                if jar := self._box.take("main.jar"):
                    return {"main.jar": jar}
                return clip((self._box.take("errors.txt") or b"").decode().strip(), 8000)
        raise SandboxError(f"the Java compiler stopped: {self._log.text(300)}")
