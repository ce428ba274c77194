"""How a run's open batches are shown."""

import time
from typing import Any

from upsolve.data.batches import Batch
from upsolve.data.text import one_line
from upsolve.store import Store


def at_provider(store: Store, run: int) -> list[Batch]:
    """The batches that the provider has, or may have, and that are not yet collected."""
    return [batch for batch in store.batches.open(run) if batch.submitted_at]


def state_of(batch: Batch) -> str:
    return batch.state.replace("_", " ")


def age_of(batch: Batch) -> str:
    minutes, seconds = divmod(max(0, int(time.time() - batch.created_at)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min" if minutes else f"{seconds} s"


def describe(batch: Batch) -> str:
    name = f"batch {batch.remote_id}" if batch.remote_id else "a batch"
    done = f"{batch.finished:,} of {batch.requests:,} done"
    return one_line(f"{name}: {state_of(batch)}, {done}, age {age_of(batch)}")


def batch_fields(batch: Batch) -> dict[str, Any]:
    """A batch as JSON. The keys are spelt out, since scripts rely on them."""
    return {
        "id": batch.remote_id or None,
        "state": batch.state,
        "requests": batch.requests,
        "finished": batch.finished,
        "age_s": round(time.time() - batch.created_at),
    }
