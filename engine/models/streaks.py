"""Tells one prompt's trouble from the whole run's, by whether other prompts fail alike."""

from collections import defaultdict

from upsolve.engine.models.base import Cause

_PROMPTS_AT_FIRST, _PROMPTS_LATER = 8, 20  # rejected alike, before and after a first reply
_SAMPLES_WITHOUT_REPLY, _PROMPTS_WITHOUT_REPLY = 20, 3


class FailureStreak:
    """The failures since a model's last reply.

    `prompts` is how many problems there are to ask, and `has_replies` whether the run holds any.
    """

    def __init__(self, prompts: int = _PROMPTS_LATER, *, has_replies: bool = False) -> None:
        self._prompts = prompts
        # Whether the settings are known to work, so that a rejection is the prompt's own. With
        # too few prompts left to find out, the stored replies have to do.
        self.settings_work = prompts < _PROMPTS_AT_FIRST and (has_replies or prompts <= 1)
        self._rejected: defaultdict[Cause, set[str]] = defaultdict(set)
        self._unanswered: set[str] = set()
        self.samples_without_reply = 0

    def end(self) -> None:
        self.settings_work = True
        self._rejected.clear()
        self._unanswered.clear()
        self.samples_without_reply = 0

    def add_rejection(self, problem: str, cause: Cause) -> int:
        """Returns how many prompts have been rejected for this cause."""
        self._rejected[cause].add(problem)
        return len(self._rejected[cause])

    def add_unanswered(self, problem: str) -> None:
        self._unanswered.add(problem)
        self.samples_without_reply += 1

    @property
    def rejects_all(self) -> bool:
        enough = _PROMPTS_LATER if self.settings_work else min(self._prompts, _PROMPTS_AT_FIRST)
        return any(len(problems) >= enough for problems in self._rejected.values())

    @property
    def answers_none(self) -> bool:
        enough = min(self._prompts, _PROMPTS_WITHOUT_REPLY)
        many = self.samples_without_reply >= _SAMPLES_WITHOUT_REPLY
        return many and len(self._unanswered) >= enough
