class UpsolveError(Exception):
    """Something the user can fix: bad input, or a machine that is not set up. No traceback."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class JudgeError(Exception):
    """The judge itself broke. The attempt gets the fault JE, and is judged again on resume."""
