"""A run of real processes that something is done to midway, and what must hold afterwards."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import threading
import zlib
from collections import Counter

import psutil
import pytest
from helpers import (
    BROKEN,
    COMMAND,
    LONG,
    RIGHT,
    WRONG,
    fenced,
    read_lines,
    sum_row,
    wait_until,
    write_lines,
)
from server import Server

from upsolve.store import Store

PROBLEMS, ATTEMPTS, CONCURRENCY = 80 if LONG else 16, 3, 4
DISK_BYTES = 24 << 20
_THOUGHTS = "Let me see. " * 2000  # so that a reply needs room of its own on a disk


def verdict_at(problem, attempt):
    return ["AC", "CE", "WA", "WA", "WA"][zlib.crc32(f"{problem} {attempt}".encode()) % 5]


def clean_results():
    """What the replies earn when nothing goes wrong."""
    for problem in (f"p{n}" for n in range(PROBLEMS)):
        verdicts = [verdict_at(problem, attempt) for attempt in range(1, ATTEMPTS + 1)]
        attempts = verdicts.index("AC") + 1 if "AC" in verdicts else ATTEMPTS
        yield problem, attempts, verdicts[attempts - 1]


class Trial:
    """The server holds its replies from a seeded request on, until `release`."""

    def __init__(self, folder, seed):
        self.folder, self.draw = folder, random.Random(seed)
        self.tmp, self.cache, self.home = (folder / name for name in ("tmp", "cache", "home"))
        self.tmp.mkdir()
        self.home.mkdir()
        self.db, self.disk = self.home / "upsolve.db", folder / "disk"
        self.environment = {"TMPDIR": self.tmp, "UPSOLVE_CACHE": self.cache, "UPSOLVE_DB": self.db}
        self.data = write_lines(folder / "data.jsonl", (sum_row(f"p{n}") for n in range(PROBLEMS)))
        self.asked, self.programs = [], {}
        self._commands, self._logs = [], {}
        self._released = threading.Event()
        self._hold_from = self.draw.randint(3, PROBLEMS - CONCURRENCY)
        self._held = []
        self.serve()

    def serve(self, port=0):
        self.server = Server(port)
        self.server.respond = self._respond

    def _respond(self, request):
        turn = request.messages[0].split("<")[1].split(">")[0], request.attempt
        self.asked.append(turn)
        code = {"AC": RIGHT, "CE": BROKEN, "WA": WRONG}[verdict_at(*turn)]
        reply = _THOUGHTS + fenced(self.programs.get(turn[0], f"{code}\n# {turn}"))
        return self.held(reply) if len(self.asked) > self._hold_from else reply

    def held(self, reply):
        self._held.append(reply)
        self._released.wait(300)
        return reply

    @property
    def is_midway(self):
        """Every request that may be in flight is held."""
        return len(self._held) >= CONCURRENCY

    @property
    def is_judged(self):
        with Store(self.db) as store:
            return not any(sample.unjudged for sample in store.samples.of_run(1))

    @property
    def is_stopping(self):
        with Store(self.db) as store:
            return (owner := store.owners.get(1)) and owner.status.stopping

    def midway(self, command):
        wait_until(lambda: self.is_midway or command.poll() is not None)
        assert command.poll() is None, self.said(command)

    def release(self):
        self._released.set()

    def run(self, *more, **how):
        options = "--data", self.data, "--language", "python", "--attempts", ATTEMPTS
        options += "--model", "m", "--base-url", self.server.url, "--concurrency", CONCURRENCY
        return self.start("run", "contest", *options, "--workers", 2, *more, **how)

    def start(self, *arguments, prefix=(), **how):
        log = self.folder / f"{len(self._commands)}.log"
        with log.open("w") as file:
            command = subprocess.Popen(
                [*map(str, (*prefix, *COMMAND, *arguments))],
                env=os.environ | self.environment,
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file} | how,
            )
        self._commands.append(command)
        self._logs[command] = log
        return command

    def said(self, command):
        return self._logs[command].read_text()

    def hear(self, command, words):
        wait_until(lambda: command.poll() is not None or words in self.said(command))
        assert words in self.said(command)

    def ends(self, command, *statuses):
        assert command.wait(600) in statuses, self.said(command)
        assert "Traceback" not in self.said(command)
        return self.said(command)

    def small_disk(self):
        """The prefix for a command that has a small `disk`. What is on it ends up in `home`."""
        self.disk.mkdir()
        prefix = ["bwrap", "--dev-bind", "/", "/", "--size", str(DISK_BYTES), "--tmpfs", self.disk]
        if not shutil.which("bwrap") or subprocess.run([*prefix, "true"]).returncode:
            pytest.skip("a small disk needs bubblewrap 0.7 or later, and user namespaces")
        script = '"$@"; status=$?; rm -f "$0/filler"; cp -r "$0/." "$0/../home"; exit $status'
        return [*prefix, "sh", "-c", script, self.disk]

    def fill(self, command, leaving=0):
        """Fill the command's small disk, and return the file that does it."""
        [inside] = psutil.Process(command.pid).children()
        filler = f"/proc/{inside.pid}/root{self.disk}/filler"
        disk = os.statvfs(os.path.dirname(filler))
        assert disk.f_blocks * disk.f_frsize == DISK_BYTES
        with open(filler, "wb", buffering=0) as file:
            file.write(bytes(DISK_BYTES))  # it takes what fits
            file.truncate(file.tell() - leaving)
        return filler

    def processes(self):
        """All that its commands have started, orphans included."""
        mark, found = str(self.folder), []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                words = [*process.cmdline(), process.environ().get("TMPDIR", "")]
                if process.pid != os.getpid() and any(
                    word.startswith(f"{mark}/") for word in words
                ):
                    found += [process, *process.children(recursive=True)]
        return list(dict.fromkeys(found))

    def stored(self):
        with Store(self.db) as store:
            samples = list(store.samples.of_run(1))
        return {
            (sample.problem, n) for sample in samples for n in range(1, len(sample.verdicts) + 1)
        }

    def comes_out_clean(self, *, may_lose=0, expected=None):
        """Resume. At most `may_lose` replies were bought twice, and no stored one."""
        self.release()
        stored, before = self.stored(), len(self.asked)
        results = self.folder / "results.jsonl"
        said = self.ends(self.start("resume", "--results", results), 0)
        found = [
            (line["problem"], line["attempts"], line["verdict"]) for line in read_lines(results)
        ]
        assert found == (expected or list(clean_results()))
        assert stored.isdisjoint(self.asked[before:])
        assert len(self.asked) - len(Counter(self.asked)) <= may_lose
        with contextlib.closing(sqlite3.connect(self.db)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("PRAGMA foreign_key_check").fetchall() == []
            assert db.execute("SELECT count(*) FROM runs").fetchone() == (1,)
        wait_until(lambda: not self.processes(), 30)
        left = [*self.tmp.iterdir(), *self.folder.rglob(".part-*")]
        assert [*left, *self.folder.rglob("upsolve-replies-*")] == []
        return said

    def close(self):
        self.release()
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        for command in self._commands:
            command.wait()
        self.server.close()
