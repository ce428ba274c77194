"""Data sets that are one file at a URL: fetched once, and then read offline."""

import hashlib
import logging
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from upsolve.data.cache import Cache, fingerprint
from upsolve.data.cache.seals import seal_path
from upsolve.data.errors import UpsolveError
from upsolve.data.files import atomic_write
from upsolve.data.text import unzipped

_RELEASES = "https://github.com/evalplus/{}_release/releases/download/{}/{}.jsonl.gz"
HUMANEVAL_PLUS = _RELEASES.format("humanevalplus", "v0.1.10", "HumanEvalPlus")
MBPP_PLUS = _RELEASES.format("mbppplus", "v0.2.0", "MbppPlus")
# Of the unpacked file, as EvalPlus records it in its results.
MD5 = {
    HUMANEVAL_PLUS: "fe585eb4df8c88d844eeb463ea4d0302",
    MBPP_PLUS: "ee43ecabebf20deef4bb776a405ac5b1",
}

_log = logging.getLogger(__name__)


def is_url(location: str) -> bool:
    return location.startswith(("https://", "http://"))


def cached_path(url: str, cache: Cache) -> Path:
    name = PurePosixPath(urlsplit(url).path).name.lstrip(".") or "data"
    return cache.root / "downloads" / fingerprint(url)[:16] / name


def download(url: str, cache: Cache, *, update: bool = False) -> Path:
    parts = urlsplit(url)
    if parts.query or "@" in parts.netloc:
        raise UpsolveError(
            "--data is stored with the run, so its URL may not hold a password or a query.",
            "Download the file, and give its path.",
        )
    path = cached_path(url, cache)
    if update or not path.exists():
        _fetch(url, path)
        seal_path(path).unlink(missing_ok=True)
        if url in MD5 and (found := unpacked_md5(path)) != MD5[url]:
            path.unlink()
            raise UpsolveError(f"{url} is not the published file: its MD5 is {found}.")
    return path


def unpacked_md5(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(unzipped(file), "md5").hexdigest()
    except (OSError, EOFError):
        return "unknown, as it cannot be unpacked"


def _fetch(url: str, path: Path) -> None:
    import httpx2

    _log.info("Downloading %s", url)
    try:
        with httpx2.stream("GET", url, follow_redirects=True, timeout=30) as response:
            response.raise_for_status()
            with atomic_write(path) as file:
                file.writelines(response.iter_bytes())
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise download_error(url, error) from error


def download_error(source: str, error: Exception) -> UpsolveError:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return UpsolveError(
        f"{source} could not be downloaded: {cause}.",
        "Give --data a local copy, or run `upsolve fetch` on a machine with a network and "
        "bring its cache here.",
    )
