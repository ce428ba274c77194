import gc
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from helpers import Ran, sum_row, write_lines
from hub_server import Hub
from hypothesis import settings
from provider import Provider
from server import Server

from upsolve.cli.main import main
from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.engine.benchmarks.built_in import BUILT_IN
from upsolve.engine.benchmarks.registry import benchmark_specs
from upsolve.judges.worker_context import WorkerContext

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Under nohup or in a background job these are ignored, and commands would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("UPSOLVE_REAL_DATA")
    if not folder:
        pytest.skip("needs the published data sets: set UPSOLVE_REAL_DATA to their folder")
    return Path(folder)


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """One for all tests and all their workers, so that each header is precompiled once."""
    base = tmp_path_factory.getbasetemp()
    return Cache((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")


@pytest.fixture(autouse=True)
def private_home(shared_cache, tmp_path_factory, monkeypatch):
    """No test sees the user's keys, settings, database or proxies."""
    for name in list(os.environ):
        private = name.startswith(
            ("UPSOLVE_", "OPENAI_", "ANTHROPIC_", "AZURE_", "HF_TOKEN")
        ) or name.endswith("_API_KEY")
        if private and name not in ("UPSOLVE_REAL_DATA", "UPSOLVE_CAMPAIGN"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    monkeypatch.setenv("UPSOLVE_CACHE", str(shared_cache.root))
    monkeypatch.setenv("UPSOLVE_DB", str(tmp_path_factory.mktemp("home") / "upsolve.db"))


@pytest.fixture(autouse=True)
def no_plug_ins():
    """Commands run in the tests' own process, which would otherwise keep what they loaded."""
    yield
    if benchmark_specs.cache_info().currsize and benchmark_specs().keys() != BUILT_IN.keys():
        benchmark_specs.cache_clear()


@pytest.fixture
def db():
    return Path(os.environ["UPSOLVE_DB"])


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def provider():
    provider = Provider()
    yield provider
    provider.close()
    assert not provider.complaints


@pytest.fixture
def enter(upsolve, provider, sums):
    """Like `play`, but against `provider`. The command's words are its `command`."""

    def command(*more, model="m"):
        where = "--model", model, "--base-url", provider.url
        return "run", "contest", "--data", sums, "--language", "python", *where, "--json", *more

    def call(*more, model="m"):
        return upsolve(*command(*more, model=model))

    call.command = command
    return call


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub()
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("UPSOLVE_CACHE", str(tmp_path / "cache"))
    # The library reads its variables once, at import.
    template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    yield hub
    hub.close()


@pytest.fixture
def sums(tmp_path):
    """Three problems, a to c."""
    return write_lines(tmp_path / "sums.jsonl", map(sum_row, "abc"))


@pytest.fixture
def upsolve(monkeypatch, capfd):
    """Runs the command in this process, which saves each test a second of imports."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["upsolve", *map(str, arguments)])
        handlers = {
            number: signal.getsignal(number)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        }
        try:
            with pytest.raises(SystemExit) as leaving:
                main()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            gc.unfreeze()  # a command freezes all that is alive, which here is the tests' too
        return Ran(leaving.value.code, *capfd.readouterr())

    return call


@pytest.fixture
def play(upsolve, server, sums):
    """Enters the loopback model in a Python contest on the three sums."""

    def call(*more):
        model = "--model", "m", "--base-url", server.url
        return upsolve(
            "run", "contest", "--data", sums, "--language", "python", *model, "--json", *more
        )

    return call


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a package with these entry points and modules. It returns the way to remove it."""
    site, modules = tmp_path / "site", set()

    def uninstall():
        shutil.rmtree(site, ignore_errors=True)
        for name in modules:
            sys.modules.pop(name, None)
        benchmark_specs.cache_clear()

    def call(group, entry_points, **sources):
        (metadata := site / "plug_in-1.0.dist-info").mkdir(parents=True)
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plug-in\nVersion: 1.0\n")
        lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entry_points.items())]
        (metadata / "entry_points.txt").write_text("\n".join(lines))
        for name, source in sources.items():
            (site / f"{name}.py").write_text(source)
        modules.update(sources)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        benchmark_specs.cache_clear()
        return uninstall

    yield call
    uninstall()


def _context(sandbox, cache):
    context = WorkerContext(sandbox, cache)
    try:
        assert context.isolation
    except UpsolveError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(error.message)
    yield context
    context.close()


@pytest.fixture(scope="session")
def context(shared_cache):
    yield from _context("auto", shared_cache)


@pytest.fixture(scope="session", params=["bwrap", "landlock"])
def each_context(request, shared_cache):
    yield from _context(request.param, shared_cache)
