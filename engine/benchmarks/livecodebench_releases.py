"""LiveCodeBench's releases. Each version adds one file of problems."""

import re

from upsolve.data.errors import UpsolveError

VERSIONS = 6
LATEST = f"release_v{VERSIONS}"

_RELEASE = re.compile(r"(?P<all>release[_-])?v?(?P<first>\d)(?:[_-]v?(?P<last>\d))?")


def release_name(given: str) -> str:
    """One spelling for each set of files, so that another continues the same run."""
    first, last = _versions(given)
    if first == 1:
        return f"release_v{last}"
    return f"v{last}" if first == last else f"v{first}_v{last}"


def files_of(release: str) -> list[str]:
    first, last = _versions(release)
    return [f"test{number if number > 1 else ''}.jsonl" for number in range(first, last + 1)]


def _versions(given: str) -> tuple[int, int]:
    name = given.strip().lower()
    parts = _RELEASE.fullmatch(LATEST if re.fullmatch(r"(release[_-])?latest", name) else name)
    if parts and not (parts["all"] and parts["last"]):
        first = 1 if parts["all"] else int(parts["first"])
        last = int(parts["last"] or parts["first"])
        if 1 <= first <= last <= VERSIONS:
            return first, last
    raise UpsolveError(
        f"--release cannot be {given!r}.",
        f"It is one version (v5), a range (v4_v5) or all up to one (release_v5), from 1 to"
        f" {VERSIONS}.",
    )
