"""Flags, made from the options' declarations. The command line and the app both parse with them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click
from click.shell_completion import CompletionItem

from upsolve.data.errors import UpsolveError
from upsolve.data.option import Option, Section

_PATH_METAVARS = ("FILE", "FILE.html", "FILE.py", "FOLDER", "PATH", "EXAMPLE")


class Flag(click.Option):
    """An option under a heading of --help. The shell completes what its metavar names."""

    def __init__(self, names: Sequence[str], section: str = Section.MAIN, **more: Any) -> None:
        metavar = more.get("metavar") or ""
        choices = metavar.split("|") if metavar.islower() else ()
        more.setdefault("shell_complete", completion(lambda: choices, metavar in _PATH_METAVARS))
        super().__init__(names, **more)
        self.section = section


def completion(
    words: Callable[[], Iterable[str]], files: bool
) -> Callable[..., list[CompletionItem]]:
    def complete(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
        fitting = [CompletionItem(word) for word in words() if word.startswith(begun)]
        return fitting or ([CompletionItem(begun, type="file")] if files else [])

    return complete


def flag_for(option: Option, section: str = "") -> Flag:
    """Its value is None unless it is given. `Options` checks it, and the record has its default."""
    section, help = section or option.section, _help(option)
    if not option.metavar:
        names = f"{option.flag}/--{option.off_flag}" if option.off_flag else option.flag
        return Flag([names, option.name], section, help=help, is_flag=True, default=None)
    return Flag(
        [option.flag, option.name],
        section,
        help=help,
        metavar=option.metavar,
        type=_number_type(option),
        multiple=option.repeats,
        callback=_with_newlines if option.has_newlines else None,
    )


def flags_of(command: str, options: Iterable[Option]) -> list[Flag]:
    taken = [option for option in options if option.is_taken_by(command)]
    return [
        flag_for(option) for section in Section for option in taken if option.section is section
    ]


def parse_flags(command: str, words: Sequence[str], options: Iterable[Option]) -> dict[str, Any]:
    """The values of those options that the words give, read as that command would read them."""
    parser = click.Command(command, params=[*flags_of(command, options)], add_help_option=False)
    try:
        values = parser.make_context(command, list(words)).params
    except click.UsageError as error:
        raise UpsolveError(f"upsolve {command}: {error.format_message()}") from error
    return {name: value for name, value in values.items() if value is not None and value != ()}


def _help(option: Option) -> str:
    default = option.default_text
    if not default and option.default:
        value = "on" if option.default is True else option.default
        default = f"{value:g}" if isinstance(value, float) else str(value)
    repeats = " May repeat." if option.repeats else ""
    return option.help + repeats + (f" Default: {default}." if default else "")


def _number_type(option: Option) -> type | None:
    import msgspec.inspect  # `upsolve --help` does without it

    declared = msgspec.inspect.type_info(option.type)
    kinds = {type(kind) for kind in getattr(declared, "types", [declared])}
    kinds.discard(msgspec.inspect.NoneType)
    if kinds == {msgspec.inspect.IntType}:
        return int
    return float if kinds == {msgspec.inspect.FloatType} else None


def _with_newlines(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(text.replace("\\n", "\n") for text in texts)
