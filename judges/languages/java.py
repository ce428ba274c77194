"""Speeds up Java with a long-running compiler and a class data sharing archive."""

import contextlib
import fcntl
import io
import os
import socket
import zipfile
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from upsolve.data.cache import fingerprint, is_intact, write_entry
from upsolve.data.text import clip
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox import SandboxError
from upsolve.judges.sandbox.monitor import run_tool
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

_INSIDE = Path(__file__).with_name("inside")
_DEADLINE_S = 180
_COMMAND = (
    "{home}/bin/java -Xmx1g -Xss16m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
    " -Xlog:disable -Duser.language=en {program}/Compile.java {work} {flags}"
)
_ARCHIVING = (
    "{home}/bin/java -Xshare:off -XX:DumpLoadedClassList=list -XX:-UsePerfData WarmUp.java",
    "{home}/bin/java -Xshare:dump -XX:SharedClassListFile=list -XX:SharedArchiveFile=archive"
    " -Xmx256m",
)
_QUICK_START = (
    "-XX:+IgnoreUnrecognizedVMOptions",  # older JVMs lack some of these
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:ArchiveRelocationMode=0",  # moving the archive would copy every page of it
    "-XX:Tier0InvokeNotifyFreqLog=12",  # compile a method after 4,096 calls: start-up makes fewer
)


def with_archive(context: WorkerContext, installed: Installed) -> Installed:
    """The toolchain with a class data sharing archive, or unchanged if none can be built."""
    source = (_INSIDE / "WarmUp.java").read_bytes()
    built = os.stat(installed.compiler).st_mtime
    archive = context.cache.root / "java" / fingerprint([installed.home, built, source])
    if not is_intact(archive):
        archive.parent.mkdir(parents=True, exist_ok=True)
        with open(archive.with_suffix(".lock"), "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_intact(archive):
                with contextlib.closing(context.new_box(installed)) as box:
                    box.put({"WarmUp.java": source})
                    failed = any(run_tool(box, installed.command(step)) for step in _ARCHIVING)
                    write_entry(archive, b"" if failed else box.read_file("archive") or b"")
    if not archive.stat().st_size:
        return installed
    options = (f"-XX:SharedArchiveFile={archive}", *_QUICK_START)
    # The whole folder is mounted, so that a running box sees an archive that has been repaired.
    return replace(installed, cached=(str(archive.parent),), options=options)


class JavaCompiler:
    @classmethod
    def compile(
        cls, context: WorkerContext, installed: Installed, files: Mapping[str, bytes]
    ) -> dict[str, bytes] | str:
        """The program's files, or the compiler's message."""
        key = "javac", installed
        try:
            return context.keep(key, lambda: cls(context, installed))._compile(files)
        except TimeoutError:
            context.drop(key)
            return "The compiler took too long."

    def __init__(self, context: WorkerContext, installed: Installed) -> None:
        self._cleanup = contextlib.ExitStack()
        self._box = self._cleanup.enter_context(contextlib.closing(context.new_box(installed)))
        self._box.load({"Compile.java": (_INSIDE / "Compile.java").read_bytes()})
        self._log = self._cleanup.enter_context(Stream())
        self._channel, child_end = socket.socketpair()
        self._cleanup.enter_context(self._channel).settimeout(_DEADLINE_S)
        command = installed.command(_COMMAND, program=self._box.program, work=self._box.work)
        with child_end:  # not monitored: the heap size and the deadline are its limits
            streams = child_end.fileno(), child_end.fileno(), self._log.fd
            self._box.server.start(
                command, self._box.work, streams, stack_mb=16, file_bytes=64 << 20
            )

    def close(self) -> None:
        self._cleanup.close()

    def _compile(self, files: Mapping[str, bytes]) -> dict[str, bytes] | str:
        self._box.clean()
        self._box.put(files)
        with contextlib.suppress(ConnectionError):
            self._channel.send(b".")
            if self._channel.recv(1):
                self._box.check_disk_space(self._log.text)
                if packed := self._box.read_file("main.zip"):
                    with zipfile.ZipFile(io.BytesIO(packed)) as classes:
                        return {name: classes.read(name) for name in classes.namelist()}
                return clip((self._box.read_file("errors.txt") or b"").decode().strip(), 8000)
        raise SandboxError(f"the Java compiler stopped: {self._log.text(300)}")
