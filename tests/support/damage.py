"""What may happen to the files of a cache."""

import os


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def flip(path):
    """Damage that keeps the size and the date."""
    before = os.stat(path)
    with open(path, "r+b") as file:
        start = file.read(4096)
        file.seek(0)
        file.write(bytes(byte ^ 1 for byte in start))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def as_folder(path):
    os.unlink(path)
    os.mkdir(path)
