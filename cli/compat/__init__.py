"""The replaced tools' own commands. They are listed, not imported, so that --help is quick."""

import pkgutil

import click

_WILDCODE = {
    "generate": "wildcode.generate:generate",
    "sanitize": "wildcode.sanitize:sanitize",
    "syncheck": "wildcode.sanitize:syncheck",
    "evaluate": "wildcode.evaluate:evaluate",
    "inspect": "wildcode.evaluate:inspect",
}
TOOLS = {
    "icpc-eval": "icpc_eval:evaluate",
    **{f"wildcode.{step}": target for step, target in _WILDCODE.items()},
    "cruxeval": "cruxeval:evaluate",
    "cruxeval.read-results": "cruxeval:read_results",
    "bigobench": "bigobench.generate:evaluate",
    "bigobench.profile": "bigobench.profile:profile",
    "bigobench.prediction": "bigobench.score:prediction",
    "bigobench.generation": "bigobench.score:generation",
    "bigobench.ranking": "bigobench.score:ranking",
}
# BigO(Bench)'s later steps are also known by the flag that only they have.
_STEPS = {
    "--path-to-jsonl-file": "bigobench.profile",
    "--results-file-path": "bigobench.prediction",
    "--results-folder-or-file-path": "bigobench.generation",
}


def _dashed(name: str) -> str:
    return name.replace("_", "-")


class Tools(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(TOOLS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = TOOLS.get(_dashed(cmd_name).replace("bigcodebench.", "wildcode."))
        return pkgutil.resolve_name(f"{__name__}.{target}") if target else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, *rest = args
        if name == "bigobench":
            flags = (_dashed(word.partition("=")[0]) for word in rest)
            args = [next((_STEPS[flag] for flag in flags if flag in _STEPS), name), *rest]
        elif not name.startswith("-") and not self.get_command(ctx, name):
            ctx.fail(f"There is no tool {name!r}. Choose from {', '.join(TOOLS)}.")
        return name, *super().resolve_command(ctx, args)[1:]


@click.group(cls=Tools, context_settings={"token_normalize_func": _dashed})
def compat() -> None:
    """Run a replaced tool's command, with its own flags and files.

    A flag may be spelled with _ or -, and bigcodebench.STEP is wildcode.STEP. For CCB, give
    `upsolve run config.json`.

    \b
    upsolve compat icpc-eval --model qwen --base_url http://localhost:8000/v1 --auto_choose
    """
