"""A reply that is followed is stored piece by piece."""

import random

from upsolve.data.config import RunConfig
from upsolve.data.problems import Problem
from upsolve.engine.models.base import PartialCall, PartialReply
from upsolve.store import Store

KEY = "sk-0a1b2c3d4e5f6g7h"
PIECES = "a", "\n", "\0", '"', "é", "\ud83d", "\ude00", KEY[:9], KEY[9:], KEY


def test_a_draft_reads_as_all_that_has_come_and_never_holds_the_key(db):
    dice, partial = random.Random(1), PartialReply(key=KEY)
    with Store(db, create=True) as store, store.writing():
        run = store.runs.create(RunConfig(benchmark="contest", model="m"), "m").id
        store.problems.put(run, Problem(id="a", title="", statement=""), 0, "")
        store.samples.add(run, "a", [0], 1)
        for _ in range(1000):
            if dice.random() < 0.02:
                partial.clear()  # the request is tried again
            elif dice.random() < 0.05:
                partial.calls.append(PartialCall(name="run"))
            parts = partial.text, partial.reasoning, *(call.arguments for call in partial.calls)
            dice.choice(parts).append(dice.choice(PIECES))
            store.owners.put_draft(1, draft := partial.redacted(), partial.draft)
            partial.draft = draft
            assert store.owners.draft(1) == draft
            assert KEY not in repr(draft)
