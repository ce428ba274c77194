"""The profiler as a judge job. Importing this loads neither numpy nor scipy."""

from typing import Literal, TypeAlias, get_args

from msgspec import Struct

from upsolve.data.problems import Digest
from upsolve.data.profiles import Profile, Rules
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.worker_context import WorkerContext

Language: TypeAlias = Literal["python", "cpp", "java"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
CPU_LIMIT_S = 30.0


class Generator(Struct, frozen=True):
    """A program that prints one input. Its arguments are n, or n and m."""

    code: str
    toolchain: Toolchain
    sizes: Literal[1, 2] = 1


class ProfileJob(Struct, frozen=True, kw_only=True):
    sandbox: str
    code: str
    language: Language
    toolchain: Toolchain
    examples: tuple[str, ...] = ()  # whole inputs; the most trustworthy first
    tests: tuple[Digest, ...] = ()  # more of them, in the cache
    statement: str = ""  # for more examples, and for constraints on the values
    generator: Generator | None = None  # used instead of the examples' shape
    dataclass_code: str = ""  # parses and rebuilds an input, for when no inferred shape works
    prelude: bool = False  # as in `ContestJob`
    rules: Rules = "standard"
    cpu_limit_s: float = CPU_LIMIT_S

    def run(self, context: WorkerContext) -> Profile:
        from upsolve.judges.complexity.profiler import Profiler

        return Profiler(self, context).run()
