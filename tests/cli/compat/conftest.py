import pytest


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """The tools write into the working folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("WILDCODEBENCH_OVERRIDE_PATH", "BIGCODEBENCH_OVERRIDE_PATH"):
        monkeypatch.delenv(name, raising=False)
