"""The app in a real terminal: its first screen, its keys under load, and what it costs."""

import contextlib
import fcntl
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path

import psutil
from measure import UPSOLVE, cpu_of, report, scratch, write_lines
from msgspec.structs import replace

from upsolve.data.config import RunConfig, RunTarget
from upsolve.data.messages import assistant, user
from upsolve.data.problems import ContestProblem
from upsolve.data.runs import Judgement, Reply
from upsolve.data.verdicts import Outcome, Result, Verdict
from upsolve.store import Store

FRAME_MS = 1000 / 60
CODE = "print(sum(map(int, input().split())))"


class Terminal:
    def __init__(self, *arguments):
        self._fd, child_fd = pty.openpty()
        fcntl.ioctl(child_fd, termios.TIOCSWINSZ, struct.pack("4H", 48, 160, 0, 0))
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            [*UPSOLVE, *map(str, arguments)],
            stdin=child_fd,
            stdout=child_fd,
            stderr=child_fd,
            env=os.environ | {"TERM": "xterm-256color", "COLUMNS": "160", "LINES": "48"},
        )
        os.close(child_fd)

    def read(self, seconds):
        if select.select([self._fd], [], [], seconds)[0]:
            return os.read(self._fd, 1 << 20)
        return b""

    def wait_for(self, *texts):
        seen, deadline = b"", time.perf_counter() + 300
        while not all(text.encode() in seen for text in texts):
            assert time.perf_counter() < deadline, seen[-2000:]
            seen += self.read(1)
        return time.perf_counter()

    def wait(self, seconds):
        until = time.perf_counter() + seconds
        while (left := until - time.perf_counter()) > 0:
            self.read(left)

    def press(self, keys):
        os.write(self._fd, keys.encode())

    def cpu_s(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def drawing_ms(self):
        """CPU time of the screen's thread. Other work on the machine barely changes it."""
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e6

    def close(self):
        self.process.terminate()
        with contextlib.suppress(OSError):  # which is how a terminal says that it has closed
            while self.process.poll() is None:
                self.read(0.1)
        self.process.wait()
        os.close(self._fd)


def add_run(store, config, name, problems, samples):
    result = Result(Verdict.WA, total=1, outcomes=(Outcome("1", Verdict.WA, 0, 0),))
    judgement = Judgement(code=CODE, language="python", result=result, feedback="Again.")
    created = store.runs.create(config, name)
    store.runs.update(replace(created, target=RunTarget(samples=samples), data_hash="data"))
    run = created.id
    for n in range(problems):
        fields = {"title": "", "statement": "", "time_limit": 1.0, "memory_mb": 64}
        store.problems.put(run, ContestProblem(id=str(n), tests=(), **fields), n, "")
        store.samples.add(run, str(n), range(samples), 1)
    for sample in list(store.samples.of_run(run)):
        sample = store.replies.add(sample, [user("Solve it.")], Reply(assistant(CODE)))
        store.judgements.add(sample, 1, judgement)


def fill(db, problems=1000, samples=100):
    with Store(db, create=True) as store, store.writing():
        add_run(store, RunConfig(benchmark="contest", model="m"), "big-model", problems, samples)


def fill_study(db, runs=500):
    with Store(db, create=True) as store, store.writing():
        for number in range(runs):
            config = RunConfig(
                benchmark="contest", model=f"m{number % 10}", temperature=number / 500
            )
            add_run(store, config, config.model, problems=20, samples=2)


def first_screen(folder):
    fill(big := folder / "big.db")
    fill_study(study := folder / "study.db")
    screens = {
        "empty": (["--db", folder / "empty.db"], "no runs"),
        "Home": (["--db", big], "big-model"),
        "scoreboard": (["watch", 1, "--db", big], "0 of 100"),
        "study": (["--db", study], "m9 t=0.998"),
    }
    times = {name: [] for name in screens}
    for _ in range(5):
        for name, (arguments, text) in screens.items():
            with contextlib.closing(Terminal(*arguments)) as terminal:
                times[name].append(terminal.wait_for(text, "Quit") - terminal.began)
    report("First Home, 500 runs against none", min(times["study"]), min(times["empty"]))
    for name in ("Home", "scoreboard"):
        work = f"First {name}, 100,000 attempts against none"
        report(work, min(times[name]), min(times["empty"]))
        with contextlib.closing(Terminal(*screens[name][0])) as terminal:
            terminal.wait_for("finished")
            terminal.wait(3)
            before = terminal.cpu_s()
            terminal.wait(10)
            report(f"Idle {name}, against the target", 10 * (terminal.cpu_s() - before), 2, "%")


def contest(folder, name, problems, code, **replay_fields):
    row = {"description": "Add.", "time_limit_ms": 1000, "memory_limit_mb": 256}
    row["test_cases"] = [[f"{n} 1\n", f"{n + 1}\n"] for n in range(10)]
    rows = [row | {"id": str(n), "title": f"title{n}end"} for n in range(problems)]
    lines = [{"problem": str(n), "code": code(n), **replay_fields} for n in range(problems)]
    data = write_lines(folder / f"{name}.jsonl", rows)
    model = f"replay:{write_lines(folder / f'{name}-replies.jsonl', lines)}"
    return "run", "contest", "--data", data, "--model", model, "--language", "python", "--new"


def keys_under_load(folder):
    """The run is the app's own, so the engine shares its process."""
    db = folder / "load.db"
    command = contest(folder, "load", 1140, lambda _: CODE, delay_s=0.3)
    terminal = Terminal(*command, "--samples", 9, "--concurrency", 36, "--db", db)
    with contextlib.closing(terminal):
        terminal.wait_for("title0end", "10/10")
        terminal.wait(2)
        with Store(db) as store:
            began, before, waits = time.perf_counter(), store.judgements.last_event(), []
            costs = []
            for n in range(1, 201):
                pressed, spent = time.perf_counter(), terminal.drawing_ms()
                terminal.press("l")
                waits.append(1000 * (terminal.wait_for(f"title{n}end") - pressed))
                costs.append(terminal.drawing_ms() - spent)
                terminal.wait(random.uniform(0.03, 0.12))
            rate = (store.judgements.last_event() - before) / (time.perf_counter() - began)
    slow = statistics.quantiles(waits, n=20)[-1]
    report(
        f"A key at {rate:.0f} verdicts/s, 95th percentile, to 3 frames", slow, 3 * FRAME_MS, "ms"
    )
    cost = statistics.quantiles(costs, n=20)[-1]
    report("The same, in CPU time of the screen's thread", cost, 3 * FRAME_MS, "ms")


def watched_run(folder):
    command = contest(folder, "work", 1140, lambda n: f"{CODE}  # {n}")
    waits = []

    def play(end, *more):
        with contextlib.closing(Terminal(*command, *more)) as terminal:
            waits.append(terminal.wait_for(end) - terminal.began)

    watched = cpu_of(lambda: play("finished"))
    headless = cpu_of(lambda: play("pass@1", "--headless"))
    report("A run of 1,140 programs, watched against headless", *waits)
    report("The same, in CPU time of all its processes", watched, headless)


if __name__ == "__main__":
    with scratch() as folder:
        for measure in (first_screen, keys_under_load, watched_run):
            measure(folder)
