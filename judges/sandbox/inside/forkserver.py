"""The server of a box for Python programs. ../servers.py describes the protocol.

This file runs as `python -c THIS FOLDER MODULE...` in any CPython from 3.8, and forks for each
program, which then sees what `python SCRIPT` or `python -c CODE` would show it.
`python --call MODULE WORD...` calls the `main` of a preloaded module, with nothing to compile.
"""

from __future__ import annotations

import _imp
import _signal  # type: ignore[import-not-found]
import _socket
import atexit
import builtins
import ctypes
import gc
import io
import marshal
import os
import resource
import sys
import types

PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER, WAIT_FOR_ALL = 4, 36, 0x40000000
CONTROL_BYTES = _socket.CMSG_SPACE(16)
WRITERS = io.TextIOWrapper, io.BufferedWriter
prctl = ctypes.CDLL(None).prctl


class SharedMemoryFallback:
    """Landlock shuts /dev/shm, where multiprocessing keeps its locks and shared values.

    This class is an import finder only to learn when a program needs them.
    """

    def find_spec(self, name: str, *_: object) -> None:
        if name in ("multiprocessing.sharedctypes", "multiprocessing.synchronize"):
            __import__("multiprocessing.heap").heap.Arena._dir_candidates = []
        if name == "multiprocessing.synchronize":
            module = __import__("_multiprocessing")
            vars(module).update(SemLock=anonymous_locks(module.SemLock))


def anonymous_locks(named: type) -> type:
    """Semaphores in anonymous memory, which forked processes share just as well."""
    import mmap

    alive = []  # a lock that was freed would be closed as a named one

    def make(cls: type, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> object:
        if not (unlink and name.startswith("/mp-")):  # others, such as joblib, need the name
            return named(kind, value, maxvalue, name, unlink)
        memory = (ctypes.c_char * 64).from_buffer(mmap.mmap(-1, 64))
        ctypes.CDLL(None).sem_init(memory, 1, value)
        lock = cls._rebuild(ctypes.addressof(memory), kind, maxvalue, None)  # type: ignore[attr-defined]
        alive.append((memory, lock))
        return lock

    return type("SemLock", (named,), {"__new__": make})


def preload(folder: str, modules: list[str]) -> None:
    gc.disable()  # nearly all that an import makes is kept, so collecting is wasted work
    sys.path[0] = folder
    for module in modules:
        try:  # noqa: SIM105
            __import__(module)
        except Exception:
            pass  # the program will meet the same error itself
    sys.path.remove(folder)
    sys.path_importer_cache.pop(folder, None)  # each program brings other files


class Request:
    """Parsed in the server, since a fork pays for a copy of every page that it touches."""

    def __init__(self, message: bytes) -> None:
        self.message = message
        stack_bytes, file_bytes, self.folder, *self.command = os.fsdecode(message).split("\0")
        # Programs ask for more stack and fail if refused. The memory limit binds them all the same.
        self.stack_limits = int(stack_bytes), resource.getrlimit(resource.RLIMIT_STACK)[1]
        self.file_limits = int(file_bytes), int(file_bytes)


def serve() -> tuple[Request, list[int]]:
    """Answer requests for ever. Only a forked child returns, with its request."""
    channel = _socket.socket(fileno=os.dup(0))
    flush([sys.stdout, sys.stderr])
    os.dup2(1, 0)  # a plain file, as a program's input usually is
    open_standard_streams()
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # a namespace's first process ignores those
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)  # Python ignores it, which would hide an OLE
    compile("", "", "exec")  # the first call sets up the syntax tree's types
    gc.freeze()  # a child's collections would otherwise copy every page that it inherited
    gc.enable()
    channel.send(b"ready")
    request = None
    while True:
        message, control, _, _ = channel.recvmsg(1 << 16, CONTROL_BYTES)
        if not message:
            os._exit(0)
        if not request or message != request.message:  # the tests of one program share it
            request = Request(message)
        streams = memoryview(control[0][2]).cast("i").tolist()
        child = os.fork()
        if child == 0:
            channel.close()
            return request, streams
        for stream in streams:
            os.close(stream)
        channel.send(reap(child, channel))


def reap(child: int, channel: _socket.socket) -> bytes:
    status = flags = peak_kb = cpu_us = 0
    while True:
        try:
            ended, any_status, used = os.wait4(-1, flags | WAIT_FOR_ALL)
        except ChildProcessError:
            return b"%d %d %d" % (status, peak_kb, cpu_us)
        if ended == 0:
            channel.send(b"orphans")
            flags = 0
            continue
        if ended == child:
            status, flags = any_status, os.WNOHANG
        peak_kb = max(peak_kb, used.ru_maxrss)
        cpu_us += int((used.ru_utime + used.ru_stime) * 1e6)


def set_up_child(request: Request, streams: list[int]) -> list[str]:
    """Take the program's streams, limits and folder, and return its command line."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.closerange(len(streams), max(streams) + 1)
    resource.setrlimit(resource.RLIMIT_STACK, request.stack_limits)
    resource.setrlimit(resource.RLIMIT_FSIZE, request.file_limits)
    os.chdir(request.folder)
    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
    _signal.signal(_signal.SIGINT, _signal.default_int_handler)
    return request.command


def is_seekable(descriptor: int) -> bool:
    try:
        os.lseek(descriptor, 0, os.SEEK_CUR)
    except OSError:
        return False
    return True


def open_standard_streams() -> None:
    """Reopen sys.stdin, stdout and stderr, which remember the kind of file they were opened on."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        raw = io.FileIO(number, "w" if number else "r", closefd=False)
        raw.name = f"<{name}>"
        stream = io.TextIOWrapper(
            io.BufferedWriter(raw) if number else io.BufferedReader(raw),
            "utf-8",
            "backslashreplace" if number == 2 else "surrogateescape",
            "\n",
            line_buffering=number == 2,
        )
        stream.mode = "w" if number else "r"  # type: ignore[misc]
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def hide_own_frames() -> None:
    """Give the program the whole recursion limit, although it starts a few calls deep."""
    own = 3 if sys.version_info < (3, 12) else 2  # until then, `exec` itself counted as one
    get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit

    def setrecursionlimit(limit: int, /) -> None:
        set_limit(limit + own if isinstance(limit, int) and 0 < limit < 2**31 - own else limit)

    sys.getrecursionlimit = lambda: get_limit() - own
    sys.setrecursionlimit = setrecursionlimit
    set_limit(get_limit() + own)


def code_of(source: str | None, name: str) -> types.CodeType:
    """Compile the source or script, or load the code that the script's build step left."""
    if source is not None:
        return compile(source, name, "exec", dont_inherit=True)
    built = os.access(f"{name}.compiled", os.R_OK)
    file = os.open(f"{name}.compiled" if built else name, os.O_RDONLY)
    content = os.pread(file, os.lseek(file, 0, os.SEEK_END), 0)
    os.close(file)
    if not built:
        return compile(content, name, "exec", dont_inherit=True)
    code: types.CodeType = marshal.loads(content)
    _imp._fix_co_filename(code, name)  # type: ignore[attr-defined]
    return code


def as_main_module(arguments: list[str]) -> tuple[types.CodeType, dict[str, object]]:
    """The code of a script or of `-c`, and the names of a new main module to run it in."""
    main = sys.modules["__main__"] = type(sys)("__main__")
    names = main.__dict__
    names["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        names["__annotations__"] = {}
    if arguments[0] == "-c":
        source, name = arguments.pop(1), "<string>"
        sys.path.insert(0, "")
    else:
        source, name = None, arguments[0]
        names["__file__"] = name
        if sys.version_info < (3, 15):
            names["__cached__"] = None
        sys.path.insert(0, name.rpartition("/")[0])
    sys.argv = arguments
    return code_of(source, name), names


def run(arguments: list[str]) -> int:
    """Run a program, and return its exit status."""
    try:
        if arguments[0] == "--call":
            sys.modules[arguments[1]].main(*arguments[2:])
        else:
            exec(*as_main_module(arguments))
    except SystemExit as exit_request:
        if exit_request.code is None or isinstance(exit_request.code, int):
            return (exit_request.code or 0) & 0xFF
        sys.stderr.write(f"{exit_request.code}\n")
        return 1
    except BaseException as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def flush(streams: list[object]) -> bool:
    flushed = True
    for stream in streams:
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()  # type: ignore[attr-defined]
        except Exception:
            flushed = False
    return flushed


def shut_down(status: int) -> int:
    """Do the visible part of the interpreter's exit. The rest would double a run's cost."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    if not flush([sys.stdout, sys.stderr]):
        status = 120
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    objects = gc.get_objects()  # by the program, since all older ones are frozen
    kinds = set(map(type, objects))
    files = [] if kinds.isdisjoint(WRITERS) else [file for file in objects if type(file) in WRITERS]
    finalisers = any(hasattr(kind, "__del__") for kind in kinds)
    del objects, kinds
    if finalisers:
        sys.modules.pop("__main__", None)
        gc.collect()
    flush([*files, sys.stdout, sys.stderr])
    return status


if __name__ == "__main__":
    SERVER = sys.modules["__main__"], sys.stdin, sys.stdout, sys.stderr  # kept from being freed
    del os.environ["LD_BIND_NOW"]  # meant for the server alone
    try:
        os.listdir("/dev/shm")
    except OSError:
        sys.meta_path.insert(0, SharedMemoryFallback())
    preload(sys.argv[1], sys.argv[2:])
    hide_own_frames()
    command = set_up_child(*serve())
    exit_status = 1
    try:
        if command[0] != sys.executable:
            _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
            os.execv(command[0], command)
        if not is_seekable(0):
            open_standard_streams()
        exit_status = shut_down(run(command[1:]))
    except OSError as failure:
        os.write(2, os.fsencode(f"{command[0]}: {failure}\n"))
    finally:
        os._exit(exit_status)
