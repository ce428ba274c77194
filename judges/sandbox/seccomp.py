"""Which system calls a judged program may not make, as a BPF program.

Assembled here because libseccomp is absent from the containers that need this most.
"""

import errno
import os
import platform
import socket
import struct
from typing import NamedTuple

from upsolve.judges.sandbox.kernel import SCOPED_ABI

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

# Call numbers, in the order of ARCHITECTURES.
# fmt: off
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "add_key": (248, 217), "bpf": (321, 280), "chmod": (90, None), "chown": (92, None),
    "clone": (56, 220), "clone3": (435, 435), "fallocate": (285, 47), "fanotify_init": (300, 262),
    "fchmod": (91, 52), "fchmodat": (268, 53), "fchown": (93, 55), "fchownat": (260, 54),
    "fcntl": (72, 25), "fremovexattr": (199, 16), "fsetxattr": (190, 7), "futimesat": (261, None),
    "inotify_add_watch": (254, 27), "io_uring_setup": (425, 425), "ioctl": (16, 29),
    "ioprio_set": (251, 30), "keyctl": (250, 219), "kill": (62, 129), "lchown": (94, None),
    "lremovexattr": (198, 15), "lsetxattr": (189, 6), "memfd_create": (319, 279),
    "memfd_secret": (447, 447), "mq_open": (240, 180), "mq_unlink": (241, 181),
    "msgctl": (71, 187), "msgget": (68, 186), "msgrcv": (70, 188), "msgsnd": (69, 189),
    "open": (2, None), "openat": (257, 56), "openat2": (437, 437), "perf_event_open": (298, 241),
    "pidfd_getfd": (438, 438), "pidfd_send_signal": (424, 424), "prlimit64": (302, 261),
    "process_vm_readv": (310, 270), "process_vm_writev": (311, 271), "ptrace": (101, 117),
    "removexattr": (197, 14), "request_key": (249, 218), "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240), "sched_setaffinity": (203, 122), "sched_setattr": (314, 274),
    "sched_setparam": (142, 118), "sched_setscheduler": (144, 119), "semctl": (66, 191),
    "semget": (64, 190), "semop": (65, 193), "semtimedop": (220, 192), "setns": (308, 268),
    "setpgid": (109, 154), "setpriority": (141, 140), "setsid": (112, 157), "setxattr": (188, 5),
    "shmat": (30, 196), "shmctl": (31, 195), "shmget": (29, 194), "socket": (41, 198),
    "socketpair": (53, 199), "syslog": (103, 116), "tgkill": (234, 131), "tkill": (200, 130),
    "truncate": (76, 45), "unshare": (272, 97), "userfaultfd": (323, 282), "utime": (132, None),
    "utimensat": (280, 88), "utimes": (235, None),
}
# fmt: on
_FIRST_UNREVIEWED = 451  # later calls look missing, as they do on an older kernel

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _FAIL, _KILL = 0x7FFF0000, 0x50000, 0x80000000
_FAKE_SUCCESS = 0  # the call reports success and does nothing
_ALL = 0xFFFFFFFF
_NAMESPACE_FLAGS = 0x7E020000


class When(NamedTuple):
    """A test of the low half of an argument: (argument & mask == value) is `equal`."""

    argument: int
    value: int
    mask: int = _ALL
    equal: bool = True


class Rule(NamedTuple):
    calls: str
    error: int = errno.EPERM
    when: tuple[When, ...] = ()


_ALWAYS = (
    Rule("ptrace process_vm_readv process_vm_writev pidfd_getfd pidfd_send_signal"),
    Rule("unshare setns bpf perf_event_open userfaultfd syslog fanotify_init"),
    Rule("clone", when=(When(0, 0, _NAMESPACE_FLAGS, equal=False),)),
    # These hide their arguments from a filter. Libraries fall back to the older calls.
    Rule("clone3 openat2 io_uring_setup", errno.ENOSYS),
    # What these create would outlive the program, or hold memory that nothing counts.
    Rule("add_key request_key keyctl mq_open mq_unlink memfd_create memfd_secret", errno.ENOSYS),
    Rule("shmget shmat shmctl semget semop semtimedop semctl", errno.ENOSYS),
    Rule("msgget msgsnd msgrcv msgctl", errno.ENOSYS),
    Rule("fallocate setxattr lsetxattr fsetxattr", errno.EOPNOTSUPP),
    # A program stays in the box's process group, so that one signal reaches all of it.
    Rule("setsid setpgid", _FAKE_SUCCESS),
    Rule("kill", when=(When(0, 0),)),
    Rule("kill", when=(When(0, 1 << 31, 1 << 31),)),
    # A program may limit and schedule only itself.
    Rule("setpriority ioprio_set", _FAKE_SUCCESS),
    Rule(
        "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler",
        when=(When(0, 0, equal=False),),
    ),
)


def for_bubblewrap() -> bytes:
    # Other families, such as vsock, pass through a network namespace.
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)
    others = tuple(When(0, family, equal=False) for family in families)
    return _assemble([*_ALWAYS, Rule("socket", errno.EAFNOSUPPORT, others)])


def for_landlock(abi: int, server_pid: int) -> bytes:
    """Also close what Landlock leaves open: sockets, file metadata and, if it is old, more."""
    signals = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"
    set_owner, set_owner_ex, set_flags, set_attributes = 8, 15, 0x40086602, 0x401C5820
    connected = socket.SOCK_STREAM, socket.SOCK_SEQPACKET  # datagrams can be sent to any address
    rules = [
        *_ALWAYS,
        Rule("socket", errno.EACCES),
        Rule("socketpair", errno.EACCES, tuple(When(1, kind, 0xF, False) for kind in connected)),
        Rule(signals, when=(When(0, server_pid),) if abi >= SCOPED_ABI else ()),
        *(Rule("fcntl", when=(When(1, request),)) for request in (set_owner, set_owner_ex)),
        *(Rule("ioctl", when=(When(1, request),)) for request in (set_flags, set_attributes)),
        Rule("ioctl", when=(When(1, 0x8900, 0xFF00),)),  # socket requests can name an owner too
        Rule("chmod fchmod fchmodat chown fchown lchown fchownat", _FAKE_SUCCESS),
        # Path.touch() creates a file only if setting its time to "now" fails.
        Rule("utimensat", when=(When(1, 0, equal=False), When(2, 0))),
        Rule("utimensat utime utimes futimesat", _FAKE_SUCCESS),
        Rule("removexattr lremovexattr fremovexattr inotify_add_watch"),
    ]
    if abi < 3:  # truncating is not yet a right, and it needs no write access
        flags = os.O_TRUNC | os.O_WRONLY | os.O_RDWR
        rules.append(Rule("truncate"))
        for value in (os.O_TRUNC, flags):
            rules.append(Rule("open", when=(When(1, value, flags),)))
            rules.append(Rule("openat", when=(When(2, value, flags),)))
    return _assemble(rules)


def _assemble(rules: list[Rule]) -> bytes:
    machine = platform.machine()
    column = list(ARCHITECTURES).index(machine)
    # An instruction is (operation, how many to skip if true, how many if false, operand).
    program = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 1, 0, ARCHITECTURES[machine]),
        (_RETURN, 0, 0, _KILL),
        (_LOAD, 0, 0, 0),
        (_IF_AT_LEAST, 0, 1, _FIRST_UNREVIEWED),
        (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
    ]
    for rule in rules:
        body = [(_RETURN, 0, 0, _FAIL | rule.error)]
        for when in rule.when:
            skips = (0, len(body)) if when.equal else (len(body), 0)
            body[:0] = [
                (_LOAD, 0, 0, 16 + 8 * when.argument),
                (_AND, 0, 0, when.mask),
                (_IF_EQUAL, *skips, when.value),
            ]
        for call in rule.calls.split():
            if (number := _NUMBERS[call][column]) is not None:
                program += [(_LOAD, 0, 0, 0), (_IF_EQUAL, 0, len(body), number), *body]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
