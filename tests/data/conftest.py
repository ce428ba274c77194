import pytest

from upsolve.data.cache import Cache


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty one, which commands use too."""
    monkeypatch.setenv("UPSOLVE_CACHE", str(tmp_path / "cache"))
    return Cache.default()
