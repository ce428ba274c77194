"""What works on this machine, and how to mend the rest."""

import importlib.util
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from upsolve.data.cache import Cache
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.runs import Plan
from upsolve.data.suggestions import install_extra
from upsolve.engine.config.options import Options
from upsolve.engine.models.local import is_installed
from upsolve.engine.models.providers import ANY_SERVER, PROVIDERS
from upsolve.judges.languages.toolchains import known_languages, toolchain_for
from upsolve.judges.pool import Pool
from upsolve.judges.selftest import SelfTest
from upsolve.store import Store, database_path, require_writable

_ADVICE = {
    "bwrap": "Install bubblewrap, and allow user namespaces.",
    "landlock": "It needs Linux 5.13 or later, with Landlock switched on.",
}


class Finding(NamedTuple):
    area: str
    name: str
    ok: bool
    detail: str
    advice: str = ""


def examine(options: Options) -> Iterator[Finding]:
    cache = Cache.default()
    judging = options.plan(Plan(), "cpp", cache).judging
    with Pool(cache, (), workers=2) as pool:
        python = toolchain_for("python", {})
        tests = {("sandbox", name): SelfTest(name, python) for name in _ADVICE} | {
            ("language", name): SelfTest(judging.sandbox, toolchain_for(name, judging.toolchains))
            for name in known_languages(judging.toolchains)
        }
        for (area, name), future in [(key, pool.submit(test)) for key, test in tests.items()]:
            try:
                facts = future.result()
            except UpsolveError as error:
                advice = _ADVICE.get(name) or error.hint.partition(";")[0].rstrip(".") + "."
                yield Finding(area, name, False, error.message.strip(), advice)
            except JudgeError as error:
                yield Finding(area, name, False, str(error))
            else:
                built = f"{facts['compiler']} {facts['flags']}".strip()
                yield Finding(area, name, True, built if area == "language" else "")
    for name, provider in (*PROVIDERS.items(), ("--base-url", ANY_SERVER)):
        variable = provider.key_variable
        if os.environ.get(variable):
            yield Finding("key", name, True, f"{variable} is set")
        elif provider.needs_key:
            yield Finding("key", name, False, f"{variable} is not set")
    if is_installed():
        yield Finding("model", "hf:NAME", True, "torch and transformers are installed")
    else:
        yield Finding(
            "model", "hf:NAME", False, "torch or transformers is missing.", install_extra("local")
        )
    if importlib.util.find_spec("ray"):
        yield Finding("cluster", "--ray", True, "Ray is installed")
    else:
        yield Finding("cluster", "--ray", False, "Ray is missing.", install_extra("cluster"))
    yield _cache(cache.root)
    yield _database(database_path(options.command.db))


def _cache(folder: Path) -> Finding:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return Finding(
            "storage", "cache", False, str(error), "Set UPSOLVE_CACHE to another folder."
        )
    return Finding("storage", "cache", True, str(folder))


def _database(path: Path) -> Finding:
    try:
        require_writable(path)
        if not path.exists():
            return Finding("storage", "database", True, f"{path} (made by the first run)")
        Store(path).close()
    except UpsolveError as error:
        return Finding("storage", "database", False, error.message, error.hint)
    return Finding("storage", "database", True, str(path))
