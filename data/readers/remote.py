"""Data that has to be downloaded, from the Hub or from a URL."""

from collections.abc import Sequence

from upsolve.data.cache import Cache, download_is_intact
from upsolve.data.readers import downloads, hub
from upsolve.data.readers.hub import Download


def is_remote(location: str) -> bool:
    return hub.on_hub(location) or downloads.is_url(location)


def fetch(
    location: str,
    cache: Cache,
    revision: str = "",
    files: Sequence[str] = (),
    *,
    update: bool = False,
) -> Download:
    """Use the cached copy, unless `update` or it is damaged. `files` are for the Hub."""

    def get(revision: str, update: bool) -> Download:
        if downloads.is_url(location):
            return Download(downloads.download(location, cache, update=update), "")
        return hub.fetch(location, cache, revision, files, update=update)

    found = get(revision, update)
    return found if download_is_intact(found.path) else get(found.revision, True)


def is_at_hand(location: str, cache: Cache, files: Sequence[str] = ()) -> bool:
    """Whether the data can be read without a download."""
    if downloads.is_url(location):
        return downloads.cached_path(location, cache).exists()
    return not hub.on_hub(location) or bool(hub.cached(location, cache, "", files))
