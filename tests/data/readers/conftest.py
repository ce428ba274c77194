import stat
import zipfile
from pathlib import Path

import pytest
from packages import zipped

from upsolve.data.readers.contest import read_problems


@pytest.fixture(params=["folder", "zip"])
def read_all(request, tmp_path, cache):
    """Reads files given by name and content. A Path as the content makes a symbolic link."""

    def from_folder(files):
        for name, content in files.items():
            path = tmp_path / "sum" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_problems(tmp_path / "sum", cache))

    def from_zip(files):
        with zipfile.ZipFile(tmp_path / "sum.kpp", "w") as archive:
            archive.writestr("__MACOSX/data/secret/._1.in", "")
            for name, content in files.items():
                member, link = zipfile.ZipInfo(name), isinstance(content, Path)
                member.external_attr = (stat.S_IFLNK if link else stat.S_IFREG) << 16
                archive.writestr(member, str(content) if link else content)
        return list(read_problems(tmp_path / "sum.kpp", cache))

    return from_folder if request.param == "folder" else from_zip


@pytest.fixture
def read(read_all):
    return lambda files: read_all(files)[0]


@pytest.fixture
def read_zip(tmp_path, cache):
    """For names that no folder could hold. It takes files by name, or a whole archive."""

    def read(content):
        content = zipped(content.items()) if isinstance(content, dict) else content
        (tmp_path / "sum.zip").write_bytes(content)
        return list(read_problems(tmp_path / "sum.zip", cache))

    return read
