"""How long a server is waited for."""

import asyncio
from types import SimpleNamespace

import pytest

from upsolve.data.config import ExecutionOptions
from upsolve.data.messages import assistant, user
from upsolve.data.problems import Problem
from upsolve.data.runs import Reply
from upsolve.engine.models import client
from upsolve.engine.models.base import FatalProviderError, ModelRequest, RetryableError

PROBLEM = Problem(id="a", title="A", statement="")


class Leaving:
    """Answers so many times, and can then no longer be reached."""

    def __init__(self, replies):
        self.replies, self.knocks = replies, 0

    async def reply(self, request):
        if self.replies:
            self.replies -= 1
            return Reply(assistant("yes"))
        self.knocks += 1
        raise RetryableError("No connection.", unreachable=True)


@pytest.mark.parametrize(("replies", "words"), [(0, "Is the server running"), (1, "has been gone")])
async def test_a_server_that_is_never_there_or_never_back_stops_the_run(
    replies, words, monkeypatch
):
    monkeypatch.setattr(client, "_BACKOFF", lambda _: 0)
    monkeypatch.setattr(client, "_RECONNECT_S", 0.01)
    monkeypatch.setattr(client, "_OUTAGE_S", 0.1)
    model_client, request = (
        client.ModelClient(Leaving(replies), retries=3),
        ModelRequest(PROBLEM, 0, (user("?"),)),
    )
    await asyncio.gather(*(model_client.ask(request) for _ in range(replies)))
    with pytest.raises(FatalProviderError, match=words):
        await model_client.ask(request)


def test_the_default_retries_outlast_a_minute():
    failures = range(1, ExecutionOptions().retries + 1)
    assert sum(client._BACKOFF(SimpleNamespace(attempt_number=n)) for n in failures) > 60
