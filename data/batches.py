"""Batches of requests, which a provider answers within a day and for half the price."""

from typing import NamedTuple

from msgspec import Struct

from upsolve.data.messages import Message
from upsolve.data.runs import Shortening

PREPARING, SUBMITTING, COLLECTING = "preparing", "submitting", "collecting"


class Batch(Struct, frozen=True, kw_only=True):
    """A batch. It is stored before it is submitted, so that it is found again after a kill."""

    token: str  # random, and part of each row's id
    run: int
    server: str
    created_at: float
    requests: int = 0
    state: str = PREPARING  # one of the above, or the provider's own word
    finished: int = 0  # requests, as the provider last reported
    submitted_at: float | None = None  # set just before the provider may have it
    reference: str = ""  # what else it is found by, which depends on the API
    remote_id: str = ""


class BatchRow(NamedTuple):
    """A request whose reply has not been collected."""

    position: int
    sample: int
    turn: int
    sent: list[Message]  # the end of the conversation, which is stored with the reply
    shortening: Shortening
