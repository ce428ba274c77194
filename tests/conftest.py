import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("UPSOLVE_REAL_DATA")
    if not folder:
        pytest.skip("needs the published data sets: set UPSOLVE_REAL_DATA to their folder")
    return Path(folder)
