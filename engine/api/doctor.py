"""What works on this machine, and how to fix the rest."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from upsolve.data.cache import Cache
from upsolve.data.config import JudgeConfig
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.extras import require_extra
from upsolve.engine.config.options import Options
from upsolve.engine.judge.judge import EngineJudge
from upsolve.engine.models.providers import ANY_SERVER, PROVIDERS
from upsolve.judges.languages.toolchains import known_languages, toolchain_for
from upsolve.judges.selftest import SelfTest
from upsolve.store import Store, database_path
from upsolve.store.files import why_read_only

_ADVICE = {
    "bwrap": "Install bubblewrap, and allow user namespaces.",
    "landlock": "It needs Linux 5.13 or later, with Landlock switched on.",
}
_EXTRAS = {
    "local": ("model", "hf:NAME"),
    "cluster": ("cluster", "--ray"),
    "plot": ("command", "upsolve plot"),
    "serve": ("command", "upsolve serve"),
}


class Finding(NamedTuple):
    area: str
    name: str
    ok: bool
    detail: str
    advice: str = ""


def run_checks(options: Options) -> Iterator[Finding]:
    cache = Cache.default()
    judge_config = options.judge_config(JudgeConfig(), "cpp", cache)
    with EngineJudge(workers=2) as judge:
        python = toolchain_for("python", {})
        tests = {("sandbox", name): SelfTest(name, python) for name in _ADVICE} | {
            ("language", name): SelfTest(
                judge_config.sandbox, toolchain_for(name, judge_config.toolchains)
            )
            for name in known_languages(judge_config.toolchains)
        }
        for (area, name), future in [(key, judge.submit(test)) for key, test in tests.items()]:
            try:
                environment = future.result()
            except UpsolveError as error:
                advice = _ADVICE.get(name) or error.hint.partition(";")[0].rstrip(".") + "."
                yield Finding(area, name, False, error.message.strip(), advice)
            except JudgeError as error:
                yield Finding(area, name, False, str(error))
            else:
                built = f"{environment['compiler']} {environment['flags']}".strip()
                yield Finding(area, name, True, built if area == "language" else "")
    for name, provider in (*PROVIDERS.items(), ("--base-url", ANY_SERVER)):
        variable = provider.key_variable
        if os.environ.get(variable):
            yield Finding("key", name, True, f"{variable} is set")
        elif provider.needs_key:
            yield Finding("key", name, False, f"{variable} is not set")
    for extra, (area, feature) in _EXTRAS.items():
        try:
            require_extra(extra, feature)
        except UpsolveError as error:
            yield Finding(area, feature, False, error.message, error.hint)
        else:
            yield Finding(area, feature, True, f"the extra {extra} is installed")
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
        if refusal := why_read_only(path):
            raise refusal
        if not path.exists():
            return Finding("storage", "database", True, f"{path} (made by the first run)")
        with Store(path) as store:
            store.require_writable()
    except UpsolveError as error:
        return Finding("storage", "database", False, error.message, error.hint)
    return Finding("storage", "database", True, str(path))
