"""What all commands have in common: their help, and the flags that every one of them takes."""

import re
from collections import defaultdict
from typing import Any

import click


class Option(click.Option):
    section = "Options"


class Command(click.Command):
    def __init__(self, *arguments: Any, **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.short_help = self.short_help or re.split(r"(?<=[.?])\s", self.help or "")[0]
        # So that a script can give these to any command, even where they change nothing.
        own = {flag for param in self.params for flag in param.opts}
        self.params += [
            click.Option([flag], is_flag=is_flag, hidden=True, expose_value=False)
            for flag, is_flag in (("--db", False), ("--headless", True))
            if flag not in own
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if "extra argument" in error.message and "data" in (it.name for it in self.params):
                ctx.fail(f"{error.message}. Data goes after --data.")
            raise

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections[getattr(param, "section", Option.section)].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


class Group(click.Group, Command):
    command_class = Command
