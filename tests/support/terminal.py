"""A real pseudo-terminal for a command to run in."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import termios

from helpers import wait_until


class Terminal:
    """`streams` are the command's. Whatever it draws is read whenever a test waits."""

    def __init__(self):
        self._ours, self._theirs = pty.openpty()
        fcntl.ioctl(self._theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 140, 0, 0))
        self.streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        self.drawn = b""

    def type(self, keys):
        self.drawn = b""
        os.write(self._ours, keys)

    def until(self, condition):
        def read_and_check():
            while select.select([self._ours], [], [], 0)[0]:
                self.drawn += os.read(self._ours, 1 << 16)
            assert b"Traceback" not in self.drawn
            return condition()

        try:
            wait_until(read_and_check, 60)
        except AssertionError as error:
            error.add_note(
                re.sub(r"\x1b\[[\d;?]*\w| {2,}", "", self.drawn.decode(errors="replace"))[-3000:]
            )
            raise

    def shows(self, text):
        self.until(lambda: text.encode() in self.drawn)

    def close(self):
        with contextlib.ExitStack() as stack:
            for descriptor in filter(None, (self._ours, self._theirs)):
                stack.callback(os.close, descriptor)
        self._ours = self._theirs = None
