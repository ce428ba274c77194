"""The app in a real pseudo-terminal that sends odd bytes, disappears, or shows odd replies."""

import fcntl
import signal
import termios
import threading

import psutil
import pytest
from helpers import RIGHT, fenced, spawn, wait_until
from stored import stored
from terminal import Terminal

from upsolve.data.messages import assistant, user
from upsolve.data.runs import Judgement, Reply
from upsolve.data.verdicts import Result, Verdict
from upsolve.store import Store


@pytest.fixture
def app(monkeypatch):
    """Starts a command in a terminal of its own, and returns both."""
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "140")
    monkeypatch.setenv("LINES", "40")
    terminal, processes = Terminal(), []

    def start(*arguments, **more):
        processes.append(spawn(*arguments, **terminal.streams, start_new_session=True, **more))
        return terminal, processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
    terminal.close()


@pytest.fixture
def live(app, server, sums):
    """Starts a run whose first reply is held back until the returned event is set."""
    answer = threading.Event()
    server.respond = lambda _: answer.wait(120) and fenced(RIGHT)

    def start(**more):
        command = "run", "contest", "--data", sums, "--language", "python", "--concurrency", 1
        terminal, process = app(*command, "--model", "m", "--base-url", server.url, **more)
        terminal.shows("thinking")
        return terminal, process, answer

    yield start
    answer.set()


def verdicts(db):
    with Store(db) as store:
        return [sample.verdict for sample in store.samples.of_run(1)]


def test_bytes_that_are_not_utf_8_leave_the_run_and_the_keys_working(live, db):
    terminal, process, answer = live()
    terminal.type(b"\xe9\xff\x80\xed\xa0\x80\xe9/")  # the key comes with them, in one read
    terminal.shows("WA")  # the filter's placeholder
    terminal.type(b"caf\xe9s\xc3")
    terminal.shows("caf\ufffds")
    terminal.type(b"\xa9")  # the rest of a character in UTF-8
    terminal.shows("caf\ufffds\xe9")
    terminal.type(b"\x1b[99999999u")  # a key whose number is no character's
    answer.set()
    terminal.until(lambda: verdicts(db) == ["AC"] * 3)
    terminal.shows("finished")
    terminal.type(b"\xe9\x11")  # Ctrl-Q
    terminal.until(lambda: process.poll() is not None or b"Quit?" in terminal.drawn)
    terminal.type(b"y")  # it asks if the runner was still closing
    terminal.until(lambda: process.poll() is not None)
    assert process.returncode == 0


def ignore_hangups():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@pytest.mark.parametrize("prepare", [None, ignore_hangups], ids=["no SIGHUP", "SIGHUP ignored"])
def test_a_run_goes_on_when_its_terminal_disappears(live, db, server, prepare):
    terminal, process, answer = live(preexec_fn=prepare)
    terminal.close()
    wait_until(lambda: psutil.Process(process.pid).cpu_percent(0.5) < 10, 30)  # it does not spin
    answer.set()
    assert process.wait(120) == 0
    assert (verdicts(db), len(server.requests)) == (["AC"] * 3, 3)


def test_a_viewer_ends_when_its_terminal_disappears(app):
    terminal, process = app()
    terminal.shows("no runs")
    terminal.close()
    assert process.wait(60) == 0


def test_code_that_trails_off_into_blanks_opens(app, db):
    """Left alone, the lexer would take far longer over this than the terminal waits."""
    code = "int main() {\n  int total" + " " * 24_000 + "\nthe_end"
    with Store(db, create=True) as store:
        [sample] = store.samples.of_run(stored(store, {"A": [""]}).id)
        sample = store.replies.add(sample, [user("Add.")], Reply(assistant(fenced(code, "cpp"))))
        judgement = Judgement(code=code, language="cpp", result=Result(Verdict.CE), feedback="")
        store.judgements.add(sample, 1, judgement)
    terminal, _ = app("watch")
    terminal.shows("Latest code")
    terminal.type(b"\r")
    terminal.shows("Attempt 1 of 1")
    terminal.type(b"5")
    terminal.shows("User")
    terminal.type(b"1")
    terminal.shows("the_end")
