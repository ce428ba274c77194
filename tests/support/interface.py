"""What programs may rely on: commands, flags, the Python API, and what the judge alone returns."""

import importlib
import inspect

import click
from helpers import RIGHT, WRONG, fenced
from serving import serving

import upsolve
from upsolve.cli.main import upsolve as root

PUBLIC_MODULES = "upsolve", "upsolve.rewards", "upsolve.plugin"
_MEASURED = "cpu_s", "memory_mb", "execution_time"
_PROBLEM = {"inputs": ["1 2\n", "3 0\n"], "outputs": ["3\n", "3\n"]}


def flags(command=root, name="upsolve"):
    """By command, each flag and whether it takes a value."""
    context = click.Context(command)
    options = (param for param in command.get_params(context) if isinstance(param, click.Option))
    found = {
        name: {
            flag: not option.is_flag
            for option in options
            for flag in (*option.opts, *option.secondary_opts)
        }
    }
    for word in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= flags(command.get_command(context, word), f"{name} {word}")
    return found


def signatures(modules=PUBLIC_MODULES):
    """By public function, class and method, the parameters that a caller can name or place."""
    found = {}
    for module in map(importlib.import_module, modules):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = _parameters(value) if name == "Judge" or inspect.isfunction(value) else {}
            if name in ("Judge", "Database"):
                methods = inspect.getmembers(value, inspect.isfunction)
                found |= {f"{path}.{key}": _parameters(m) for key, m in methods if key[0] != "_"}
    return found


def _parameters(function):
    return {
        parameter.name: {
            "position": None if parameter.kind is parameter.KEYWORD_ONLY else position,
            "required": parameter.default is parameter.empty,
        }
        for position, parameter in enumerate(inspect.signature(function).parameters.values())
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


def judge_results():
    """What `upsolve.Judge` and each route of the server answer, less what they measure."""
    grade, run = {"problem": _PROBLEM, "code": WRONG}, {"code": RIGHT, "language": "python"}
    with upsolve.Judge(workers=1) as judge:
        results = {"grade": judge.grade(**grade), "run": judge.run(**run, input="1 2")}
    with serving("--workers", 1) as served:
        for route, body in {
            "/v1/ping": None,
            "/grade": grade | {"all_tests": True},
            "/run_code": run | {"stdin": "1 2"},
            "/reward?partial=true": {"response": fenced(WRONG), "label": _PROBLEM},
        }.items():
            results[route] = list(served.ask(route, body))
    return _unmeasured(results)


def _unmeasured(value):
    if isinstance(value, dict):
        return {
            key: type(part).__name__ if key in _MEASURED else _unmeasured(part)
            for key, part in value.items()
        }
    return list(map(_unmeasured, value)) if isinstance(value, list) else value
