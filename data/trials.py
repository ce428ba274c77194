"""What a program did when it was run to be seen, and not to be judged."""

from msgspec import Struct

from upsolve.data.verdicts import Verdict


class Execution(Struct, frozen=True, kw_only=True):
    """One run of one program. Texts are cut to their head and tail."""

    verdict: Verdict  # with no expected output, AC means that it ended well within its limits
    exit_status: int  # or minus the signal
    ending: str  # in words
    cpu_s: float
    memory_mb: float
    stdout: str
    stderr: str
    idle_s: float = 0.0  # spent asleep
    input: str = ""
    input_bytes: int = 0
    expected: str = ""  # only of an example
    note: str = ""  # the checker's words


class Trial(Struct, frozen=True, kw_only=True):
    executions: tuple[Execution, ...] = ()  # none if the program or the generator failed first
    on_examples: bool = False
    compile_error: str | None = None
    generator: Execution | None = None
    seconds: float = 0.0  # on the clock, compiling included
    files: dict[str, bytes] = {}  # those that were asked for, and that the program left
