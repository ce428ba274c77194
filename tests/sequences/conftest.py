import shlex

import pytest
from helpers import RIGHT, fenced, sum_row, write_lines


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "p.jsonl", map(sum_row, "ab"))


@pytest.fixture
def run(upsolve, server, data):
    """One attempt at each of two problems, which the model gets right."""
    server.reply_with(fenced(RIGHT))

    def call(*more):
        options = "--data", data, "--language", "python", "--attempts", 1
        address = () if "--base-url" in more else ("--base-url", server.url)
        model = () if "--model" in more else ("--model", "m")
        return upsolve("run", "contest", *options, *model, *address, "--json", *more)

    return call


@pytest.fixture
def follow(upsolve):
    """Gives the command with which a message ends."""

    def call(message):
        return upsolve(*shlex.split(message.strip().rpartition(": upsolve ")[2]), "--json")

    return call
