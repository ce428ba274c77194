"""How an option is declared: as an annotation on the field that holds its value.

Flags, help, the keys of saved runs, the app's form, caveats, and the checks of `compare` and
`merge` all derive from that one declaration.
"""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import msgspec


class Lifetime(Enum):
    IDENTITY = auto()  # it shapes replies, so another value is another run
    JUDGEMENT = auto()  # it shapes verdicts, so another value judges the replies again
    RUN = auto()  # stored as the default for `resume`
    COMMAND = auto()  # never stored


class Section(StrEnum):
    """A heading of --help."""

    MAIN = "Options"
    PROBLEMS = "Choosing problems"
    VARIANT = "Variants of a benchmark"
    REQUEST = "What is sent"
    AGENT = "Agents"
    ASKING = "Asking"
    JUDGING = "Judging"
    COMPILERS = "Compilers"
    OUTPUT = "Output"


ALL_COMMANDS = ("run", "judge", "check", "resume", "rejudge")
_COMMANDS = {
    Section.VARIANT: ("run", "judge", "check"),
    Section.REQUEST: ("run",),
    Section.AGENT: ("run",),
    Section.ASKING: ("run", "resume"),
}


class FormField(NamedTuple):
    """An option's own box in the app's form."""

    position: int
    label: str
    placeholder: str


@dataclass(frozen=True)
class Option:
    section: Section
    metavar: str  # empty for a switch; `a|b` lists choices for shell completion
    help: str
    _: dataclasses.KW_ONLY
    default_text: str = ""  # for --help, where the field's default does not say it
    flag_name: str = ""  # where it differs from the field's name
    off_flag: str = ""  # turns a switch off
    repeats: bool = False
    has_newlines: bool = False  # typed as \n on a command line
    commands: tuple[str, ...] = ()  # those that take it, where they differ from its section's
    is_path: bool = False  # in a saved run, it is relative to the file
    whole_command: bool = False  # the runs of one command cannot differ in it
    compared: bool = False  # scores under different values are not like for like
    # By value, why scores are then not comparable with published ones. `...` is any other value
    # than the default.
    caveats: Mapping[object, str] = dataclasses.field(default_factory=dict, hash=False)
    form: FormField | None = None
    parse: Callable[[str], str] | None = (
        None  # checks a benchmark's free text, and spells it one way
    )
    # These come from the annotated field:
    name: str = ""
    type: Any = str
    default: Any = None
    lifetime: Lifetime = Lifetime.COMMAND

    @property
    def flag(self) -> str:
        return f"--{self.flag_name or self.name.replace('_', '-')}"

    def caveat(self, value: object) -> str:
        if not self.caveats or value == self.default:
            return ""
        return self.caveats.get(value, self.caveats.get(..., "")).format(value)

    def is_taken_by(self, command: str) -> bool:
        return command in (self.commands or _COMMANDS.get(self.section, ALL_COMMANDS))


def options_of(record: "type[msgspec.Struct]", lifetime: Lifetime) -> dict[str, Option]:
    """The options that a record's fields declare, by name."""
    import msgspec  # `upsolve --help` does without it

    return {
        field.encode_name: dataclasses.replace(
            annotation,
            name=field.encode_name,
            type=field.type,
            default=None if field.default is msgspec.NODEFAULT else field.default,
            lifetime=lifetime,
        )
        for field in msgspec.structs.fields(record)
        for annotation in getattr(field.type, "__metadata__", ())
        if isinstance(annotation, Option)
    }
