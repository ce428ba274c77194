"""The system calls that Python's `os` lacks."""

import contextlib
import ctypes
import fcntl
import os
import signal
import struct
from collections.abc import Iterable

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _TRUNCATE = (1 << 6) | (1 << 11), 1 << 14
_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15}  # how many file rights it knows; 16 from ABI 5
_SCOPE_SOCKETS_AND_SIGNALS = 3
SCOPED_ABI = 6  # from here Landlock keeps signals inside the sandbox


def _call(function: str, *args: int | bytes | None) -> int:
    words = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def die_with_parent() -> None:
    _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def landlock_abi() -> int:
    """The kernel's Landlock version, or 0 if it has none."""
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def landlock(abi: int, readable: Iterable[str], writable: Iterable[str]) -> None:
    """Confine this process and all that it starts to these paths, with no capabilities."""
    known = (1 << _RIGHTS_BY_ABI.get(abi, 16)) - 1
    scope = _SCOPE_SOCKETS_AND_SIGNALS if abi >= SCOPED_ABI else 0
    attributes = struct.pack("QQQ", known, 0, scope)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for paths, rights in (
        (readable, _EXECUTE | _READ_FILE | _READ_DIR),
        (writable, known & ~_MAKE_DEVICES),
    ):
        for path in paths:
            fits = known if os.path.isdir(path) else _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
            handle = os.open(path, os.O_PATH)
            _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & fits, handle), 0)
            os.close(handle)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def filter_calls(program: bytes) -> None:
    """Install a seccomp filter."""
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    _call("prctl", _PR_SET_SECCOMP, 2, header, 0, 0)


def freeze_devices() -> None:
    """Remount /dev read-only. Root owns /dev/null, and could chmod it through a bind mount."""
    new_mounts, recursive_slave, remount_bind_read_only = 0x20000, 0x84000, 0x1021
    with contextlib.suppress(OSError):  # root in a container may not be allowed to mount
        _call("unshare", new_mounts)
        _call("mount", None, b"/", None, recursive_slave, None)
        _call("mount", None, b"/dev", None, remount_bind_read_only, None)


def memory_file(name: str) -> int:
    """Pythons built for an old glibc, such as conda's, have no `os.memfd_create`."""
    close_on_exec, allow_sealing = 1, 2
    return _call("memfd_create", name.encode(), close_on_exec | allow_sealing)


def seal(descriptor: int) -> None:
    """Make a memory file immutable."""
    add_seals, shrink, grow, write = 1033, 2, 4, 8
    fcntl.fcntl(descriptor, add_seals, shrink | grow | write)
