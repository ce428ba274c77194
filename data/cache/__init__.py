"""The on-disk cache: tests by content, and things that are slow to build.

Every entry is verified before use. A blob is named by its SHA-256, and any other entry has its
SHA-256 in a `.seal` file beside it.
"""

from upsolve.data.cache.blobs import Cache, MemoryCache
from upsolve.data.cache.hashing import fingerprint
from upsolve.data.cache.seals import download_is_intact, is_intact, read_entry, write_entry

__all__ = [
    "Cache",
    "MemoryCache",
    "download_is_intact",
    "fingerprint",
    "is_intact",
    "read_entry",
    "write_entry",
]
