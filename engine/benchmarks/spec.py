"""What is known of a benchmark without importing it: its class, its options and its defaults."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from upsolve.data.option import ALL_COMMANDS, Lifetime, Option, Section

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.base import Benchmark


class BenchmarkOption(NamedTuple):
    """An option that picks a variant of a benchmark. With no choices or `parse`, a switch."""

    name: str
    help: str
    choices: tuple[str, ...] = ()
    default: str | bool = False
    only_judges: bool = False  # it changes verdicts and not replies, so is no part of the identity
    picks_data: bool = False  # it chooses among the published data sets
    off_flag: str = ""  # for a switch that `rejudge` can change, the flag that turns it off
    parse: Callable[[str], str] | None = None  # checks and normalizes free text

    def declaration(self) -> Option:
        commands = ALL_COMMANDS if self.only_judges else ("run", "judge", "check")
        return Option(
            Section.JUDGING if self.only_judges else Section.VARIANT,
            "NAME" if self.parse else "|".join(self.choices),
            self.help,
            off_flag=self.off_flag,
            commands=(*commands, "fetch", "env") if self.picks_data else commands,
            compared=True,
            name=self.name,
            type=Literal[self.choices] if self.choices else str if self.parse else bool,
            parse=self.parse,
            default=self.default,
            lifetime=Lifetime.JUDGEMENT if self.only_judges else Lifetime.IDENTITY,
        )


class BenchmarkSpec(NamedTuple):
    target: "str | type[Benchmark[Any]]"  # its class, which may be named as `package.module:Class`
    options: tuple[BenchmarkOption, ...] = ()
    alias: str = ""
    attempts: int = 1  # in a sample, unless --attempts says otherwise
    own_pass_at_k: bool = False  # its scorer defines pass@k in another way
    file: str = ""  # of a plug-in that was loaded from one

    @property
    def declarations(self) -> list[Option]:
        return [option.declaration() for option in self.options]
