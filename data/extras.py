"""The package's extras: which modules each brings, and how to install one that is missing."""

import importlib.util

from upsolve.data.errors import UpsolveError

EXTRAS = {
    "cluster": ("ray",),
    "local": ("torch", "transformers"),
    "plot": ("matplotlib",),
    "serve": ("httptools", "prometheus_client", "starlette", "uvicorn"),
}


def require_extra(extra: str, feature: str) -> None:
    """Raise unless the extra is installed. Nothing is imported."""
    if missing := [module for module in EXTRAS[extra] if not importlib.util.find_spec(module)]:
        raise UpsolveError(
            f"{feature} needs the extra upsolve[{extra}]. Not installed: {', '.join(missing)}.",
            f"In a clone of upsolve, run pip install '.[{extra}]', or the same with pipx or uv.",
        )
