"""What the app does to runs: through their owner if they have one, else in a runner of its own."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upsolve.data.errors import UpsolveError
from upsolve.data.text import count
from upsolve.engine.runner.control import Action, request
from upsolve.store import Store

if TYPE_CHECKING:
    from upsolve.engine.judge.judge import EngineJudge
    from upsolve.engine.runner.runner import Runner


class RunController:
    """Pause, stop and resume runs for the app. Methods block, and any thread may call them."""

    def __init__(self, db: Path) -> None:
        self.db = db
        self.runners: list[Runner] = []
        self.open_judges: set[EngineJudge] = set()
        self.stopping = False
        self._keys: dict[int, str] = {}  # typed in for a run, and never stored

    @property
    def live(self) -> "list[Runner]":
        return [runner for runner in self.runners if not runner.wait(0)]

    def launch(self, start: "Callable[[], Runner]", api_key: str = "") -> "Runner":
        runner = start()
        if api_key:
            self._keys |= dict.fromkeys(runner.runs, api_key)
        self.runners.append(runner)
        if self.stopping:
            runner.stop()
        runner.start()
        return runner

    def stop_own(self, *, now: bool = False) -> None:
        self.stopping = True
        for runner in self.live:
            runner.stop(now=now)

    def close(self) -> None:
        """Returns once the replies in flight are stored."""
        self.stop_own()
        for judge in list(self.open_judges):
            judge.close()
        for runner in self.runners:
            runner.wait()

    def pause_or_continue(self, runs: Sequence[int]) -> str:
        with Store(self.db) as store:
            owners = [owner for run in runs if (owner := store.owners.get(run))]
        if owners and all(owner.status.paused for owner in owners):
            self._request_of_owners(runs, Action.CONTINUE)
            return "Continuing."
        self._request_of_owners(runs, Action.PAUSE)
        return "Paused. Replies in flight are still stored."

    def stop(self, runs: Sequence[int]) -> str:
        self._request_of_owners(runs, Action.STOP)
        return "Stopping once the replies in flight are stored."

    def resume(self, runs: Sequence[int], given: dict[str, Any]) -> str:
        """Go on with what is unfinished, and try the faults again."""
        idle = self._without_owner(runs, given)
        with Store(self.db) as store:
            for run in set(runs) - set(idle):
                request(store, run, Action.CONTINUE)
                request(store, run, Action.RETRY)
        return self._start(idle, given) or "Going on, and trying any faults again."

    def rejudge(self, runs: Sequence[int], given: dict[str, Any]) -> str:
        idle = self._without_owner(runs, given)
        with Store(self.db) as store:
            for run in set(runs) - set(idle):
                request(store, run, Action.REJUDGE)
        self._start(idle, given, rejudge=True)
        return "Judging the stored replies again. No model is asked."

    def cancel_batches(self, runs: Sequence[int]) -> str:
        with Store(self.db) as store:
            runs = [run for run in runs if store.batches.open(run)]
            idle = [run for run in runs if not request(store, run, Action.CANCEL)]
        self._start(idle, {}, cancel=True)
        return "Cancelling. What the provider has finished is collected and judged."

    def more_attempts(self, run: int, problem: str) -> str:
        idle = self._without_owner([run], {})
        with Store(self.db) as store:
            if store.runs.get(run).config.source != "model":
                raise UpsolveError("These answers were made elsewhere: there is no model to ask.")
            samples = store.samples.of_problem(run, problem)
            unsolved = [sample for sample in samples if not (sample.solved_at or sample.closed)]
            if not unsolved:
                raise UpsolveError(f"No sample of {problem} can use another attempt.")
            for sample in unsolved:
                request(store, run, Action.MORE, sample.id)
        self._start(idle, {"problems": (problem,)})
        return f"One more attempt for {count(len(unsolved), 'sample')} of {problem}."

    def follow(self, run: int, sample: int) -> None:
        with Store(self.db) as store:
            request(store, run, Action.FOLLOW, sample)

    def _request_of_owners(self, runs: Sequence[int], action: Action) -> None:
        with Store(self.db) as store:
            delivered = [request(store, run, action) for run in runs]
        if not any(delivered):
            raise UpsolveError("Nothing is running here.")

    def _without_owner(self, runs: Sequence[int], given: dict[str, Any]) -> list[int]:
        with Store(self.db) as store:
            owners = {run: owner for run in runs if (owner := store.owners.get(run))}
        for run, owner in owners.items():
            if owner.status.stopping:
                raise UpsolveError(f"Run {run} is still stopping.", "Try again when it has.")
            if given:
                raise UpsolveError(f"Run {run} is live.", "Stop it to change its options.")
        return [run for run in runs if run not in owners]

    def _start(self, runs: Sequence[int], given: dict[str, Any], **mode: bool) -> str:
        from upsolve.engine.runs.options import read_options
        from upsolve.engine.runs.resume import resume_runs

        notices = []
        for key in dict.fromkeys(self._keys.get(run) for run in runs):  # a key is for its own runs
            names = [str(run) for run in runs if self._keys.get(run) == key]
            options = read_options(**{"api_key": key} | given | {"db": self.db})
            start = functools.partial(resume_runs, names, options, **mode)
            notices += self.launch(start, options.command.api_key).notices
        return "\n".join(notices)
