import threading

import pytest


@pytest.fixture
def gate():
    """Holds the model's replies back until it is set."""
    gate = threading.Event()
    yield gate
    gate.set()
