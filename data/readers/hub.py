"""Data sets on the Hugging Face Hub: one split's files, fetched once and then read offline."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.files import atomic_write
from upsolve.data.readers.downloads import download_error

PREFIX = "hf:"

_ADDRESS = re.compile(
    r"hf:(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<split>\w[\w./-]*))?(?:@(?P<revision>\w[\w./-]*))?"
)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_SUFFIX = re.compile(r"\.(parquet|(jsonl|ndjson|json)(\.gz)?)$")
_SHARD = re.compile(r"-\d+-of-\d+(-\w+)?$")
_SPLIT_NAME = re.compile(r"(?<![a-z])(train|test|dev|val|valid|validation|eval)(?![a-z])")
_LARGE_BYTES = 100_000_000
# The large defaults, for a notice before the Hub is asked anything.
_PUBLISHED_BYTES = {
    "hf:RUC-AIBOX/ICPC-Eval:test": 3_800_000_000,
    "hf:juvi21/cses-fi-competitive-coding-problems:sorted_problems.jsonl": 3_500_000_000,
}

_log = logging.getLogger(__name__)


class Download(NamedTuple):
    path: Path  # a file, or a folder that holds only the split's files
    revision: str  # a commit


class _Place(NamedTuple):
    repository: str
    split: str
    revision: str
    folder: Path  # in the cache
    ref: Path  # the revision's file there. It is written last, when all the data exists


def on_hub(data: str) -> bool:
    return data.startswith(PREFIX)


def fetch(
    address: str,
    cache: Cache,
    revision: str = "",
    only: Sequence[str] = (),
    *,
    update: bool = False,
) -> Download:
    """Download `hf:OWNER/NAME[:SPLIT][@REVISION]`, or use the cached copy unless `update`.

    If the address names no split, `only` may name the files. They join any fetched before them.
    """
    if not update and (found := cached(address, cache, revision, only)):
        return found
    repository, split, revision, folder, ref = _locate(address, cache, revision, only)
    only = () if split else only
    if not update and (earlier := _cached_download(folder, ref)):
        revision = earlier.revision
    commit, files = _download(repository, split, revision, folder, only)
    relative_path = (
        files[0] if len(files) == 1 and not only else str(PurePosixPath(files[0]).parent)
    )
    for name in (ref.with_name(commit), ref):
        with atomic_write(name) as file:
            file.write(f"{commit}/{relative_path}".encode())
    return Download(folder / commit / relative_path, commit)


def cached(address: str, cache: Cache, revision: str, only: Sequence[str]) -> Download | None:
    place = _locate(address, cache, revision, only)
    found = _cached_download(place.folder, place.ref)
    is_whole = found and (place.split or all((found.path / name).exists() for name in only))
    return found if is_whole else None


def download_notice(address: str, cache: Cache) -> str:
    """What to say of data that is known to be large and is not in the cache. It asks no server."""
    if address not in _PUBLISHED_BYTES:
        return ""
    place = _locate(address, cache)
    if _cached_download(place.folder, place.ref):
        return ""
    return _size_notice(place.repository, _PUBLISHED_BYTES[address], place.folder)


def _size_notice(repository: str, size: int, folder: Path) -> str:
    amount = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
    return (
        f"{repository} is a download of {amount}, even with --limit. To avoid it, give --data a"
        f" local copy or other problems, or try `upsolve demo`. It is kept in {folder}."
    )


def _locate(address: str, cache: Cache, revision: str = "", only: Sequence[str] = ()) -> _Place:
    parts = _ADDRESS.fullmatch(address)
    if not parts:
        raise UpsolveError(
            f"{address} is not the address of a data set.", "It looks like hf:OWNER/NAME[:SPLIT]."
        )
    repository, split = parts["repository"], parts["split"] or ""
    revision = revision or parts["revision"] or "main"
    folder = (
        cache.root / "hub" / repository / (quote(split, safe="") or ("=files" if only else "-"))
    )
    ref = folder / "revisions" / quote(revision, safe="")
    return _Place(repository, split, revision, folder, ref)


def files_of_split(listing: Iterable[str], split: str, repository: str) -> list[str]:
    """A split's data files. With no split named, those of `test`, or else of the only split."""
    stems = {
        file: _SHARD.sub("", _SUFFIX.sub("", file))
        for file in sorted(listing)
        if _SUFFIX.search(file)
        and not re.search(r"(^|/)(\.|/|dataset_infos?\.json$|state\.json$)", file)
    }
    if not stems:
        raise UpsolveError(
            f"{repository} holds no JSON, JSON Lines or Parquet files.",
            "Loading scripts are never run. Download the data, and give its path.",
        )
    name = re.escape(split or "test")
    numbered = r"\d*" if name[-1].isalpha() else ""  # test.jsonl may go on in test2.jsonl
    files = [split] if split in stems else []
    for pattern in (
        rf"(^|/){name}{numbered}$",
        rf"(^|/){name}/",
        rf"(^|[/._-]){name}($|[/_-])",
    ):
        files = files or [file for file, stem in stems.items() if re.search(pattern, stem)]
    # By the Hub's convention, files that name no split are all `train`.
    unnamed = not any(map(_SPLIT_NAME.search, stems.values()))
    if not files and (
        (split == "train" and unnamed) or (not split and len({*stems.values()}) == 1)
    ):
        files = list(stems)
    files = [file for file in files if file.endswith(".parquet")] or files  # one format is enough
    if len({PurePosixPath(file).parent for file in files}) != 1:
        choices = list(dict.fromkeys(stems[file] for file in files or stems))
        raise UpsolveError(
            f"{repository} has {'more than one' if files else 'no'} split {split or 'test'!r}.",
            f"Write hf:{repository}:SPLIT with one of: {', '.join(choices[:20])}.",
        )
    return files


def _cached_download(folder: Path, ref: Path) -> Download | None:
    relative_path = ref.read_text() if ref.exists() else ""
    if relative_path and (folder / relative_path).exists():
        return Download(folder / relative_path, relative_path.partition("/")[0])
    return None


def _progress_bar(title: str) -> Any:
    """A progress bar that goes to the log, so that the command decides how to show it."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            sizes = {name: options[name] for name in ("total", "initial") if name in options}
            super().__init__(**sizes, desc=title, unit="B", unit_scale=True, leave=False)

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if msg is None:
                _log.info("%s", self)

    return Bar


def _download(
    repository: str, split: str, revision: str, folder: Path, only: Sequence[str]
) -> tuple[str, list[str]]:
    import httpx2
    from huggingface_hub import HfApi, errors

    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
    try:
        info = hub.dataset_info(
            repository,
            revision=None if revision == "main" else revision,
            timeout=30,
            files_metadata=True,
        )
        if not _COMMIT.fullmatch(commit := info.sha or ""):
            raise UpsolveError(f"The Hub named no commit for {repository}.")
        sizes = {sibling.rfilename: sibling.size for sibling in info.siblings or ()}
        files = list(only) or files_of_split(sizes, split, repository)
        if missing := [file for file in files if file not in sizes]:
            raise UpsolveError(f"{repository} has no file {missing[0]}.")
        where: dict[str, Any] = {"repo_type": "dataset", "revision": commit}
        where["local_dir"] = folder / commit
        size = sum(  # a mirror may list no sizes
            sizes[file]
            or hub.hf_hub_download(repository, file, dry_run=True, **where).file_size
            or 0
            for file in files
            if not (folder / commit / file).exists()
        )
        if size > _LARGE_BYTES:
            _log.warning("%s", _size_notice(repository, size, folder))
        for file in files:
            bar = _progress_bar(f"Downloading {repository} {file}")
            hub.hf_hub_download(repository, file, tqdm_class=bar, **where)
    except errors.GatedRepoError as error:
        raise UpsolveError(
            f"{repository} is gated.", "Accept its terms on the Hub, and set HF_TOKEN."
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise UpsolveError(
            f"The Hub has no data set {repository}.", "If it is private, set HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise UpsolveError(f"{repository} has no revision {revision}.") from error
    except (httpx2.HTTPError, errors.EntryNotFoundError, OSError, ValueError, LookupError) as error:
        raise download_error(repository, error) from error
    return commit, files
