"""Folders and archives are read alike, within limits, and nothing leads outside them."""

import zipfile
from pathlib import Path

import pytest
from helpers import FIXTURES
from packages import FOLDER, KATTIS, zipped
from samples import PLAIN

from upsolve.data.errors import UpsolveError
from upsolve.data.readers import tree
from upsolve.data.readers.contest import read_problems

PACKAGES = FIXTURES / "packages"


def test_links_inside_the_package_are_followed(read):
    links = {
        "data/secret/a": Path("b"),
        "data/secret/b/1.in": Path("../1.in"),
        "data/secret/b/1.ans": Path("../1.ans"),
    }
    tests = read(KATTIS | links).tests
    assert [test.name for test in tests] == ["secret/1", "secret/a/1", "secret/b/1"]
    assert len({test.input for test in tests}) == 1


def test_bad_archives_are_explained(tmp_path, cache, monkeypatch):
    path = tmp_path / "a.zip"

    def refused(message):
        with pytest.raises(UpsolveError, match=message):
            list(read_problems(path, cache))

    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("../1.in", "12345")
    refused("leads outside the archive")
    monkeypatch.setattr(tree, "MAX_UNPACKED_BYTES", 4)
    refused("unpacks to more than")
    path.write_bytes(path.read_bytes()[:40])
    refused("cut off")


def test_a_folder_of_problems(read_all, tmp_path):
    with zipfile.ZipFile(tmp_path / "inner", "w") as archive:
        for name, content in KATTIS.items():
            archive.writestr(f"p2/{name}", content)
    files = {"README.md": "A contest", "z.zip": (tmp_path / "inner").read_bytes()}
    files |= {f"p10/{name}": content for name, content in KATTIS.items()}
    files |= {f"p2/{name}": content for name, content in FOLDER.items()}
    assert [problem.id for problem in read_all(files)] == ["p2", "p10", "p2#2"]


def test_the_named_folder_may_link_to_packages(tmp_path, cache):
    (tmp_path / "chosen").mkdir()
    (tmp_path / "chosen/a").symlink_to(PACKAGES / "split")
    assert [problem.id for problem in read_problems(tmp_path / "chosen", cache)] == ["a"]


@pytest.mark.parametrize("name", ["../a", "/a", "a/../../b", "..\\a", "C:\\a", ".."])
def test_no_entry_leads_outside_its_archive(read_zip, name):
    with pytest.raises(UpsolveError, match="leads outside"):
        read_zip(PLAIN | {name: ""})


def test_an_entry_may_not_be_repeated_with_other_contents(read_zip):
    assert read_zip(zipped([*PLAIN.items(), *PLAIN.items()]))
    with pytest.raises(UpsolveError, match=r"holds sample\.out twice"):
        read_zip(zipped([*PLAIN.items(), ("sample.out", "4\n")]))


def test_names_in_utf8_are_read_even_if_the_archive_does_not_say_so(read_zip):
    packed = zipped((f"XY/{name}", text) for name, text in PLAIN.items())
    assert read_zip(packed.replace(b"XY/", "é/".encode()))[0].id == "é"


def test_archives_within_an_archive_share_its_limit(read_zip, monkeypatch):
    inner = zipped(PLAIN.items())
    monkeypatch.setattr(tree, "MAX_UNPACKED_BYTES", 2 * len(inner) + 70)
    with pytest.raises(UpsolveError, match=r"b\.zip unpacks to more than"):
        read_zip({"a.zip": inner, "b.zip": inner})
    monkeypatch.setattr(tree, "MAX_ENTRY_BYTES", 10)
    with pytest.raises(UpsolveError, match=r"statement\.md unpacks to more than"):
        read_zip(inner)
