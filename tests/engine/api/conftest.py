import pytest

import upsolve


@pytest.fixture(scope="session")
def judge(shared_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UPSOLVE_CACHE", str(shared_cache.root))
        judge = upsolve.Judge(2)
    with judge:
        yield judge
