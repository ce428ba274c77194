import pytest
from trial import LONG, Trial

from upsolve.data.errors import UpsolveError
from upsolve.judges.worker_context import WorkerContext


@pytest.fixture(params=range(3 if LONG else 1), ids="seed{}".format)
def trial(request, tmp_path):
    trial = Trial(tmp_path, f"{request.node.originalname} {request.param}")
    yield trial
    trial.close()


@pytest.fixture
def require_sandbox(shared_cache):
    """Skips the test unless the sandbox of that name starts here."""

    def require(name):
        try:
            assert WorkerContext(name, shared_cache).isolation
        except UpsolveError as error:
            pytest.skip(error.message)

    return require
