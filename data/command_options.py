"""The options that last only as long as a command, and the table of all options."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Struct

from upsolve.data.config import (
    Count,
    DataSource,
    ExecutionOptions,
    JudgeConfig,
    RunConfig,
    RunTarget,
)
from upsolve.data.option import FormField, Lifetime, Option, Section, options_of

MAIN, PROBLEMS, REQUEST = Section.MAIN, Section.PROBLEMS, Section.REQUEST
ASKING, JUDGING, COMPILERS = Section.ASKING, Section.JUDGING, Section.COMPILERS


class ToolchainOptions(Struct, frozen=True, kw_only=True):
    """Short ways to change one entry of `JudgeConfig.toolchains`."""

    compiler: Annotated[
        str, Option(COMPILERS, "PATH", "The compiler for --language, such as clang++.")
    ] = ""
    std: Annotated[str, Option(COMPILERS, "NAME", "The language standard, such as c++17.")] = ""
    flags: Annotated[
        str | None,
        Option(COMPILERS, "TEXT", "All the compiler's flags, in place of the built-in ones."),
    ] = None
    python: Annotated[
        str,
        Option(COMPILERS, "PATH", "The interpreter, such as pypy3.", default_text="upsolve's own"),
    ] = ""


class CommandOptions(Struct, frozen=True, kw_only=True):
    """The options that matter only while a command lasts."""

    models: Annotated[
        tuple[str, ...],
        Option(
            MAIN,
            "MODEL",
            "NAME with --base-url, PROVIDER:NAME, hf:NAME, replay:FILE or reference.",
            flag_name="model",
            repeats=True,
            commands=("run",),
            form=FormField(2, "Models", "NAME, PROVIDER:NAME or replay:FILE, with commas between"),
        ),
    ] = ()
    answers: Annotated[
        str,
        Option(
            MAIN,
            "FILE",
            "JSON Lines of problem, code or reply, and language.",
            commands=("judge",),
        ),
    ] = ""
    tags: Annotated[
        tuple[str, ...],
        Option(
            MAIN,
            "T",
            "Tag the runs or, in place of RUN, choose those with this tag.",
            flag_name="tag",
            repeats=True,
        ),
    ] = ()
    study: Annotated[
        str,
        Option(
            MAIN,
            "NAME",
            "Group the runs in the app. --tag NAME chooses them.",
            default_text="a saved run's file name",
            commands=("run", "judge"),
        ),
    ] = ""
    plugins: Annotated[
        tuple[str, ...],
        Option(
            MAIN,
            "FILE.py",
            "Load a benchmark of your own.",
            flag_name="plugin",
            repeats=True,
            commands=("resume", "rejudge"),
        ),
    ] = ()
    new: Annotated[
        bool,
        Option(
            MAIN,
            "",
            "Start another run, even if this one exists.",
            commands=("run", "judge"),
            whole_command=True,
        ),
    ] = False
    problems: Annotated[
        tuple[str, ...], Option(PROBLEMS, "ID,ID", "Only these problems.", repeats=True)
    ] = ()
    exclude: Annotated[
        tuple[str, ...], Option(PROBLEMS, "ID,ID", "Not these problems.", repeats=True)
    ] = ()
    categories: Annotated[
        tuple[str, ...],
        Option(PROBLEMS, "NAME", "Only this category.", flag_name="category", repeats=True),
    ] = ()
    difficulties: Annotated[
        tuple[str, ...],
        Option(PROBLEMS, "NAME", "Only this difficulty.", flag_name="difficulty", repeats=True),
    ] = ()
    from_date: Annotated[
        date | None, Option(PROBLEMS, "YYYY-MM-DD", "Only problems of this day or later.")
    ] = None
    to_date: Annotated[
        date | None, Option(PROBLEMS, "YYYY-MM-DD", "Only problems of this day or earlier.")
    ] = None
    limit: Annotated[
        Count | None,
        Option(
            PROBLEMS,
            "N",
            "Only the first N problems.",
            form=FormField(8, "Limit", "only the first N problems"),
        ),
    ] = None
    shard: Annotated[
        str | None,
        Option(
            PROBLEMS,
            "I/N",
            "Only part I of N, or `slurm` for an array task's part. `merge` joins the parts.",
        ),
    ] = None
    protocol: Annotated[
        Literal["", "paper"],
        Option(
            REQUEST, "paper", "Use the benchmark's published samples, attempts and sampling values."
        ),
    ] = ""
    api_key: Annotated[
        str,
        Option(
            ASKING,
            "KEY",
            "The API key, which is never stored.",
            default_text="the provider's own variable, or $UPSOLVE_API_KEY",
            form=FormField(4, "Key", "else the provider's own variable; never stored"),
        ),
    ] = ""
    budget: Annotated[
        str | int | float | None,
        Option(
            ASKING,
            "AMOUNT",
            "The most that this command may spend: money ($5, 5usd) or tokens (2M).",
            whole_command=True,
        ),
    ] = None
    no_judge: Annotated[
        bool,
        Option(
            ASKING,
            "",
            "Only collect replies. `upsolve resume` judges them later, on any machine.",
            whole_command=True,
        ),
    ] = False
    ray: Annotated[
        str,
        Option(
            JUDGING,
            "ADDRESS",
            "Judge on a Ray cluster: HOST:PORT, auto, or local to start one.",
            whole_command=True,
        ),
    ] = ""
    db: Annotated[
        str,
        Option(
            Section.OUTPUT,
            "FILE",
            "The database.",
            default_text="$UPSOLVE_DB, else ./upsolve.db",
            is_path=True,
            whole_command=True,
        ),
    ] = ""


OPTIONS = {
    **options_of(DataSource, Lifetime.RUN),
    **options_of(CommandOptions, Lifetime.COMMAND),
    **options_of(RunConfig, Lifetime.IDENTITY),
    **options_of(RunTarget, Lifetime.RUN),
    **options_of(ExecutionOptions, Lifetime.RUN),
    **options_of(ToolchainOptions, Lifetime.JUDGEMENT),
    **options_of(JudgeConfig, Lifetime.JUDGEMENT),
}
# The options that choose problems by what they are, and so also apply to a run's scores.
CHOICES = ("problems", "exclude", "categories", "difficulties", "from_date", "to_date")
