"""What all commands have in common: their help, and the flags that every one of them takes."""

from collections import defaultdict
from typing import Any

import click


class Option(click.Option):
    section = "Options"


class Command(click.Command):
    def __init__(self, *arguments: Any, **more: Any) -> None:
        super().__init__(*arguments, **more)
        # So that a script can give these to any command, even where they change nothing.
        own = {flag for param in self.params for flag in param.opts}
        self.params += [
            click.Option([flag], is_flag=is_flag, hidden=True, expose_value=False)
            for flag, is_flag in (("--db", False), ("--headless", True))
            if flag not in own
        ]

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
