import pytest
from samples import PLAIN

from upsolve.data.cache import index
from upsolve.data.problems import ContestProblem
from upsolve.data.readers.contest import read_problems


class IndexedFolder:
    """Reads a folder of problems through the index, and tells whether it really read it."""

    def __init__(self, cache, folder):
        self.cache, self.folder, self.variant = cache, folder, "usual"

    def rereads(self):
        calls = []

        def read():
            calls.append(1)
            return read_problems(self.folder, self.cache)

        database = self.folder / "upsolve.db"
        self.problems = index.indexed(
            self.cache, [self.folder], self.variant, ContestProblem, read, database
        )
        return bool(calls)

    def blob(self):
        return self.cache.path(self.problems[0].tests[0].answer)


@pytest.fixture
def indexed(cache, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "sum").mkdir()
    (tmp_path / "data/sum").symlink_to(tmp_path / "sum")
    for name, text in PLAIN.items():
        (tmp_path / "sum" / name).write_text(text)
    indexed = IndexedFolder(cache, tmp_path / "data")
    assert indexed.rereads()
    return indexed
