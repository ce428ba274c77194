"""What all commands have in common: their help, and the flags that every one of them takes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from upsolve.data.option import Section


class Command(click.Command):
    """A click command with help sections, and parameters that can be built lazily.

    A parameter may be a function that returns several. Like `make_epilog`, it is called only
    when needed, since finding the installed benchmarks would slow down `upsolve --help`.
    The help lists the flags in `everyday` first.
    """

    def __init__(
        self,
        *arguments: Any,
        make_epilog: Callable[[], str] | None = None,
        everyday: Sequence[str] = (),
        **more: Any,
    ) -> None:
        super().__init__(*arguments, **more)
        self.short_help = self.short_help or re.split(r"(?<=[.?])\s", self.help or "")[0]
        self._make_epilog, self._everyday = make_epilog, everyday
        self._lazy_params: list[click.Parameter | Callable[[], Iterable[click.Parameter]]]
        self._lazy_params, self._has_params = list(self.params), False

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self._has_params:
            groups = (entry() if callable(entry) else [entry] for entry in self._lazy_params)
            self.params, self._has_params = [param for group in groups for param in group], True
            # So that a script can give these to any command, even where they change nothing.
            own = {flag for param in self.params for flag in param.opts}
            self.params += [
                click.Option([flag], is_flag=is_flag, hidden=True, expose_value=False)
                for flag, is_flag in (("--db", False), ("--headless", True))
                if flag not in own
            ]
        return super().get_params(ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self._has_params = False  # a plug-in may have added some since the last call
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if "extra argument" in error.message and "data" in (p.name for p in self.params):
                ctx.fail(f"{error.message}. Data goes after --data.")
            raise

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = {p.opts[0]: p for p in self.get_params(ctx) if isinstance(p, click.Option)}
        sections = defaultdict(list)
        for flag in self._everyday:
            sections["Everyday options"].append(options.pop(flag))
        for option in options.values():
            section = getattr(option, "section", Section.MAIN)
            is_rest = self._everyday and section == Section.MAIN
            sections["More options" if is_rest else section].append(option)
        for title, listed in sections.items():
            with formatter.section(title):
                records = (option.get_help_record(ctx) for option in listed)
                formatter.write_dl(list(filter(None, records)), col_max=24)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.epilog = self._make_epilog() if self._make_epilog else self.epilog
        super().format_epilog(ctx, formatter)


class Group(click.Group, Command):
    command_class = Command
