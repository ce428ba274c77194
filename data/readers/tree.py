"""The files of a folder or a zip archive, behind one interface that never leaves it."""

import io
import lzma
import os
import posixpath
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias, TypeVar, cast

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.files import is_ignored
from upsolve.data.problems import Digest
from upsolve.data.text import BOMS, decoded, open_text, storable

ARCHIVES = (".zip", ".kpp")
MAX_FILES = 1_000_000
MAX_DEPTH = 32  # of folders and archives within each other
MAX_UNPACKED_BYTES = 32 << 30  # of an archive, with all the archives inside it
MAX_ENTRY_BYTES = 1 << 30
MAX_TEXT_BYTES = 64 << 20  # of a statement, a program or an example

_LINKED_SUFFIXES = (".in", ".ans", ".out", ".yaml", ".h")
_UTF8_NAMES = 1 << 11
# RuntimeError stands for a password or an unknown compression method.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, lzma.LZMAError)

Opener: TypeAlias = Callable[[], IO[bytes]]
T = TypeVar("T")


@dataclass(frozen=True)
class Tree:
    """Files and symbolic links by their relative names, such as "data/secret/1.in"."""

    name: str
    where: str
    files: dict[str, Opener] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # to targets, as `readlink` gives them
    depth: int = 0
    unpacked: list[int] = field(default_factory=list)  # sizes of the archives that share a limit

    def __post_init__(self) -> None:
        if self.depth > MAX_DEPTH:
            raise UpsolveError(f"{self.where} is nested more than {MAX_DEPTH} levels deep.")

    def __contains__(self, name: str) -> bool:
        return name in self.files or name in self.links

    def __iter__(self) -> Iterator[str]:
        return iter(sorted([*self.files, *self.links]))

    def children(self) -> list[str]:
        return sorted({name.partition("/")[0] for name in self}, key=natural_order)

    def folder(self, name: str) -> "Tree":
        files, links = _under(self.files, name), _under(self.links, name)
        return replace(self._subtree(posixpath.basename(name), name), files=files, links=links)

    def folders(self) -> dict[str, "Tree"]:
        """The subfolders by name, in one pass: calling `folder` for each would be quadratic."""
        folders = {
            child: self._subtree(child, child) for child in self.children() if child not in self
        }
        for name in self:
            first, _, rest = name.partition("/")
            if first in folders and name in self.files:
                folders[first].files[rest] = self.files[name]
            elif first in folders:
                folders[first].links[rest] = self.links[name]
        return folders

    def with_links_resolved(self) -> "Tree":
        """Turn links into the files that they name. Those that lead outside or nowhere remain."""
        flattened = {name: text for name in self.files if (text := self._flattened_link(name))}
        files = {name: opener for name, opener in self.files.items() if name not in flattened}
        links = self.links | flattened
        unresolved = None
        while unresolved != len(links):
            unresolved = len(links)
            for name, text in list(links.items()):
                target = posixpath.normpath(posixpath.join(posixpath.dirname(name), text))
                if target in files:
                    files[name] = files[target]
                elif (inside := _under(files, target)) and not _under(links, target):
                    files |= {f"{name}/{rest}": opener for rest, opener in inside.items()}
                    _check_file_count(len(files), self.where)
                else:
                    continue
                del links[name]
        return replace(self, files=files, links=links)

    def refuse_links(self, pattern: str) -> None:
        """Raise if an unresolved link matches, since it may stand for a whole group of tests."""
        for name in sorted(self.links):
            if re.fullmatch(pattern, name):
                raise self._bad_link(name)

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if name in self.links:
            raise self._bad_link(name)
        try:
            with self.files[name]() as file:
                yield file
        except (*_ZIP_ERRORS, UnicodeError) as error:
            raise UpsolveError(f"{self.where}/{name} cannot be read: {error}.") from None

    @contextmanager
    def open_archive(self, name: str) -> Iterator["Tree"]:
        # A copy, since seeking in a member of another archive unpacks it again each time.
        with tempfile.TemporaryFile() as copy:
            with self.open(name) as file:
                shutil.copyfileobj(file, copy)
            with _open_zip(copy, self._subtree(Path(name).stem, name)) as tree:
                yield tree

    def read(self, name: str, max_bytes: int = MAX_TEXT_BYTES) -> bytes:
        with self.open(name) as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise UpsolveError(f"{self.where}/{name} is larger than {max_bytes >> 20:,} MiB.")
        return content

    def text(self, name: str, errors: str = "replace", max_bytes: int = MAX_TEXT_BYTES) -> str:
        text = decoded(self.read(name, max_bytes), f"{self.where}/{name}", errors)
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def put_test(self, name: str, cache: Cache) -> Digest:
        """Store test data as it is, unless it was saved with a byte-order mark, CRLF or CR."""
        with self.open(name) as file:
            block = file.read(1 << 20)
            has_bom = block.startswith(BOMS)
            has_cr_ends = b"\r\n" in block or (b"\r" in block and b"\n" not in block)
            if not has_bom and (not has_cr_ends or b"\0" in block):
                if not file.read(1):
                    return cache.put(block)
                file.seek(0)
                return cache.put_file(file)
            file.seek(0)
            if has_bom:
                text, encoding = open_text(cast(io.BufferedReader, file), newline=None), "utf-8"
            else:  # Latin-1 maps each byte to itself, so only the line ends change
                text, encoding = io.TextIOWrapper(file, "latin-1"), "latin-1"
            with tempfile.TemporaryFile() as clean:
                while part := text.read(1 << 20):
                    clean.write(part.encode(encoding))
                clean.seek(0)
                return cache.put_file(clean)

    def _flattened_link(self, name: str) -> str:
        """Where git cannot make a link, it writes a file that holds only the target's path."""
        if not name.endswith(_LINKED_SUFFIXES):
            return ""
        with self.open(name) as file:
            text = file.read(256).decode(errors="replace")
        if not (re.fullmatch(r"[\w./+-]+", text) and text.endswith(posixpath.splitext(name)[1])):
            return ""
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), text))
        return text if text.startswith("../") or (target in self and target != name) else ""

    def _subtree(self, name: str, path: str) -> "Tree":
        # Archives that merely share a folder are each limited on their own.
        return Tree(name, f"{self.where}/{path}", {}, {}, self.depth + 1, self.unpacked or [])

    def _bad_link(self, name: str) -> UpsolveError:
        return UpsolveError(
            f"{self.where}/{name} is a link that leads outside the problem's folder or nowhere.",
            "Replace it with a copy.",
        )


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts "2.in" before "10.in"."""
    parts = re.split(r"(\d+)", name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in (b"PK\3\4", b"PK\5\6")


@contextmanager
def open_tree(path: Path) -> Iterator[Tree]:
    if path.is_dir():
        tree = Tree(storable(Path(os.path.abspath(path)).name), storable(str(path)))
        _walk(os.path.realpath(path), "", tree)
        yield tree
    else:
        empty = Tree(storable(path.stem), storable(str(path)))
        with path.open("rb") as file, _open_zip(file, empty) as tree:
            yield tree


def tree_of(files: Sequence[Path]) -> Tree:
    """Some files of one folder."""
    folder = files[0].parent if files else Path()
    openers: dict[str, Opener] = {
        storable(file.name): partial(_open_file, str(file)) for file in files
    }
    return Tree(storable(folder.name), storable(str(folder)), openers)


def _walk(folder: str, prefix: str, tree: Tree) -> None:
    if prefix.count("/") > 4 * MAX_DEPTH:
        raise UpsolveError(f"{tree.where} is nested more than {MAX_DEPTH} levels deep.")
    for entry in list(os.scandir(folder)):
        name = prefix + storable(entry.name)
        if is_ignored(entry.name):
            continue
        if entry.is_symlink():
            tree.links[name] = storable(os.path.relpath(os.path.realpath(entry), folder))
        elif entry.is_dir():
            _walk(entry.path, f"{name}/", tree)
        elif entry.is_file():
            tree.files[name] = partial(_open_file, entry.path)
    _check_file_count(len(tree.files), tree.where)


def _open_file(path: str) -> IO[bytes]:
    return open(path, "rb")


@contextmanager
def _open_zip(file: IO[bytes], tree: Tree) -> Iterator[Tree]:
    try:
        archive = zipfile.ZipFile(file)
        _list_members(archive, tree)
    except (*_ZIP_ERRORS, UnicodeError) as error:
        raise UpsolveError(f"{tree.where} is damaged or cut off midway: {error}.") from None
    with archive:
        yield tree


def _list_members(archive: zipfile.ZipFile, tree: Tree) -> None:
    members = archive.infolist()
    _check_file_count(len(members), tree.where)
    tree.unpacked.append(sum(member.file_size for member in members))
    if sum(tree.unpacked) > MAX_UNPACKED_BYTES:
        raise UpsolveError(f"{tree.where} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB.")
    checksums: dict[str, int] = {}
    for member in members:
        entry_name = _entry_name(member)
        name = posixpath.normpath(entry_name)
        if re.match(r"/|\.\.(/|$)|[A-Za-z]:/", name):
            raise UpsolveError(f"{tree.where}: the entry {entry_name!r} leads outside the archive.")
        if entry_name.endswith("/") or any(map(is_ignored, name.split("/"))):
            continue
        if member.file_size > MAX_ENTRY_BYTES:
            raise UpsolveError(
                f"{tree.where}/{name} unpacks to more than {MAX_ENTRY_BYTES >> 30} GiB.",
                "If that is meant, unpack the archive and give its folder.",
            )
        if checksums.setdefault(name, member.CRC) != member.CRC:
            raise UpsolveError(f"{tree.where} holds {name} twice, with different contents.")
        if stat.S_ISLNK(member.external_attr >> 16):
            with archive.open(member) as link:
                tree.links[name] = link.read(4096).decode()
        else:
            tree.files[name] = partial(archive.open, member)


def _entry_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAMES:
        with suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _under(entries: dict[str, T], folder: str) -> dict[str, T]:
    prefix = f"{folder}/"
    return {
        name[len(prefix) :]: entry for name, entry in entries.items() if name.startswith(prefix)
    }


def _check_file_count(number: int, where: str) -> None:
    if number > MAX_FILES:
        raise UpsolveError(f"{where} holds more than {MAX_FILES:,} files.")
