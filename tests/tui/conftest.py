import threading

import pytest


@pytest.fixture
def release_replies():
    """Holds the model's replies back until it is set."""
    release_replies = threading.Event()
    yield release_replies
    release_replies.set()
