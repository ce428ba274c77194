"""Tells one prompt's trouble from the whole run's, by whether other prompts fail alike."""

from collections import defaultdict

from upsolve.data.command_options import OPTIONS
from upsolve.data.config import RunConfig
from upsolve.data.option import Section
from upsolve.engine.models.base import Cause, Rejected

_PROMPTS_AT_FIRST, _PROMPTS_LATER = 8, 20  # rejected alike, before and after a first reply
_SAMPLES_WITHOUT_REPLY, _PROMPTS_WITHOUT_REPLY = 20, 3
_ADVICE = {  # for when what would be one prompt's own trouble befalls them all
    Cause.TOO_LONG: "Serve the model with a longer context, or give a lower --max-tokens.",
    Cause.CUT_OFF: "Raise --max-tokens.",
    Cause.BLOCKED: "Look at the provider's filters, and at --system and --prompt.",
}


class FailureStreak:
    """The failures since a model's last reply.

    `prompts` is how many problems there are to ask, and `has_replies` whether the run holds any.
    """

    def __init__(
        self,
        prompts: int = _PROMPTS_LATER,
        *,
        has_replies: bool = False,
        config: RunConfig | None = None,
    ) -> None:
        self._prompts, self._config = prompts, config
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

    def add_rejection(self, problem: str, cause: Cause) -> None:
        self._rejected[cause].add(problem)

    def explanation(self, rejection: Rejected) -> str:
        """Why the run stops, and which setting to change."""
        advice = _ADVICE.get(rejection.cause, "")
        if rejection.cause is Cause.UNKNOWN and self._config and (flags := _sent(self._config)):
            advice = f"The cause may be a setting that they share: {', '.join(flags)}."
        prompts = len(self._rejected[rejection.cause])
        return f"{prompts} prompts in a row were rejected. {rejection} {advice}".rstrip()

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


def _sent(config: RunConfig) -> list[str]:
    return [
        option.flag
        for name, option in OPTIONS.items()
        if option.section is Section.REQUEST
        and name not in ("prompt", "feedback")
        and getattr(config, name, None) not in (None, option.default, {})
    ]
