"""What a viewer may ask of a run, whichever process owns it."""

from enum import StrEnum

from msgspec.structs import replace

from upsolve.data.runs import Sample
from upsolve.data.verdicts import Verdict
from upsolve.store import Store

FOLLOW_S = 6  # a viewer that goes on following a sample asks again within this time


class Action(StrEnum):
    PAUSE = "pause"
    CONTINUE = "continue"
    STOP = "stop"
    FOLLOW = "follow"  # write this sample's reply to `drafts` as it arrives
    RETRY = "retry"  # the faults
    MORE = "more"  # one more attempt for a sample
    REJUDGE = "rejudge"
    CANCEL = "cancel"  # the run's batches


def request(store: Store, run: int, action: Action, sample: int | None = None) -> bool:
    """True if a live owner will carry it out. Otherwise new work waits for the next resume."""
    with store.writing():
        if store.owners.get(run):
            store.owners.request(run, action, sample)
            return True
        if action in (Action.MORE, Action.REJUDGE):
            for stored in affected(store, run, sample):
                store.samples.save(edited(stored, action))
    return False


def affected(store: Store, run: int, sample: int | None) -> list[Sample]:
    return [store.samples.get(sample)] if sample else list(store.samples.of_run(run))


def edited(sample: Sample, action: Action) -> Sample:
    if sample.fault is Verdict.ENV:  # only trying the machine again, on resume, clears that
        return sample
    if action is Action.REJUDGE:
        return replace(sample, verdicts=(None,) * len(sample.verdicts), flagged=False)
    if action is Action.MORE and not sample.solved_at:
        turns = max(sample.max_turns, sample.turns + 1) if sample.max_turns else 0
        return replace(sample, allowed=sample.allowed + 1, max_turns=turns)
    return replace(sample, fault=None)
