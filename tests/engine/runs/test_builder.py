"""What a command needs before it begins, and what it does not."""

import dataclasses
import os
import resource
import threading

import pytest
from helpers import WRONG, fenced, spawn

from upsolve.engine.models.providers import PROVIDERS


def test_a_finished_run_needs_no_key_and_no_client(upsolve, server, sums, monkeypatch):
    server.reply_with(fenced(WRONG))
    command = "run", "contest", "--data", sums, "--language", "python", "--attempts", 1
    command += "--model", "openai:m"
    assert upsolve(*command, "--base-url", server.url).status == 0
    for again in (command, ["resume"]):  # now with no address, and so in need of a key
        process = spawn(*again, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        said = process.communicate()[1]
        assert (process.returncode, "upsolve.store" in said) == (0, True)
        assert " openai\n" not in said
    grown = upsolve(*command, "--attempts", 2)
    assert (grown.status, "There is no key" in grown.err, len(server.requests)) == (2, True, 3)


def test_a_new_address_on_resume_draws_no_hosted_providers_key(
    upsolve, server, provider, sums, monkeypatch
):
    hosted = dataclasses.replace(PROVIDERS["deepseek"], base_url=provider.url)
    monkeypatch.setitem(PROVIDERS, "deepseek", hosted)
    monkeypatch.setenv(hosted.key_variable, "the hosted key")
    server.reply_with(fenced(WRONG))
    command = "run", "contest", "--data", sums, "--language", "python", "--attempts", 1
    assert upsolve(*command, "--model", "deepseek:hosted").status == 0
    assert upsolve(*command, "--model", "own", "--base-url", server.url).status == 0
    moved = server.url.replace("127.0.0.1", "localhost")
    assert upsolve("resume", 1, 2, "--samples", 2, "--base-url", moved).status == 0
    assert [request.body["model"] for request in server.requests] == ["own"] * 6
    assert "localhost" in server.requests[-1].headers["host"]
    assert "hosted key" not in str([request.headers for request in server.requests])


@pytest.mark.parametrize(("hard", "status"), [(100, 2), (1000, 0)])
def test_the_open_file_limit_is_raised_or_named(server, sums, db, hard, status):
    everyone = threading.Barrier(150, timeout=60)
    server.respond = lambda _: str(everyone.wait())
    options = "--model", "m", "--base-url", server.url, "--samples", 50, "--concurrency", 150
    process = spawn(
        *("run", "contest", "--data", sums, *options, "--no-judge"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard)),
    )
    said = process.communicate()[1]
    assert (process.returncode, db.exists()) == (status, not status)
    assert ("open-file limit here is 100" in said) == bool(status)
