"""Data sets on the Hugging Face Hub: one split's files, fetched once and then read offline."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.files import atomic_write

PREFIX = "hf:"

_ADDRESS = re.compile(
    r"hf:(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<split>\w[\w./-]*))?(?:@(?P<revision>\w[\w./-]*))?"
)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_SUFFIX = re.compile(r"\.(parquet|(jsonl|ndjson|json)(\.gz)?)$")
_SHARD = re.compile(r"-\d+-of-\d+(-\w+)?$")
_SPLIT_NAME = re.compile(r"(?<![a-z])(train|test|dev|val|valid|validation|eval)(?![a-z])")

_log = logging.getLogger(__name__)


class Download(NamedTuple):
    path: Path  # a file, or a folder that holds only the split's files
    revision: str  # a commit


def on_hub(data: str) -> bool:
    return data.startswith(PREFIX)


def fetch(address: str, cache: Cache, revision: str = "", *, update: bool = False) -> Download:
    """Download `hf:OWNER/NAME[:SPLIT][@REVISION]`, or use the cached copy unless `update`."""
    parts = _ADDRESS.fullmatch(address)
    if not parts:
        raise UpsolveError(
            f"{address} is not the address of a data set.", "It looks like hf:OWNER/NAME[:SPLIT]."
        )
    repository, split = parts["repository"], parts["split"] or ""
    revision = revision or parts["revision"] or "main"
    folder = cache.root / "hub" / repository / (quote(split, safe="") or "-")
    ref = folder / "revisions" / quote(revision, safe="")  # written last: all files exist
    if not update and (cached := _cached_download(folder, ref)):
        return cached
    commit, files = _download(repository, split, revision, folder)
    relative_path = files[0] if len(files) == 1 else str(PurePosixPath(files[0]).parent)
    for name in (ref.with_name(commit), ref):
        with atomic_write(name) as file:
            file.write(f"{commit}/{relative_path}".encode())
    return Download(folder / commit / relative_path, commit)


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


def _download(repository: str, split: str, revision: str, folder: Path) -> tuple[str, list[str]]:
    import httpx2
    from huggingface_hub import HfApi, errors

    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
    try:
        info = hub.dataset_info(
            repository, revision=None if revision == "main" else revision, timeout=30
        )
        if not _COMMIT.fullmatch(commit := info.sha or ""):
            raise UpsolveError(f"The Hub named no commit for {repository}.")
        files = files_of_split(
            (sibling.rfilename for sibling in info.siblings or ()), split, repository
        )
        for file in files:
            hub.hf_hub_download(
                repository,
                file,
                repo_type="dataset",
                revision=commit,
                local_dir=folder / commit,
                tqdm_class=_progress_bar(f"Downloading {repository} {file}"),
            )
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
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise UpsolveError(
            f"{repository} could not be downloaded: {cause}.",
            "Give --data a local copy, or run `upsolve fetch` on a machine with a network and "
            "bring its cache here.",
        ) from error
    return commit, files
