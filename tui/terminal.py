"""Reads the keyboard. Textual's own loop dies of a byte that is not UTF-8, and spins at EOF."""

import codecs
import os
import select

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

_POLL_S = 0.1


class TerminalClosed(Message):
    """There will be no more keys, and nobody sees the screen."""


class TerminalDriver(LinuxDriver):
    def run_input_thread(self) -> None:
        parser = XTermParser(self._debug)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while not self.exit_event.is_set():
            if (typed := self._read()) is None:
                self._app.post_message(TerminalClosed())
                return
            try:
                text = decoder.decode(typed)
                for event in parser.feed(text) if text else ():  # an empty text means EOF
                    self.process_message(event)
                for event in parser.tick():
                    self.process_message(event)
            except (ValueError, OverflowError):  # an escape sequence that names no character
                parser = XTermParser(self._debug)

    def _read(self) -> bytes | None:
        """What was typed within a moment, or None if the terminal has gone."""
        try:
            if not select.select([self.fileno], [], [], _POLL_S)[0]:
                return b""
            return os.read(self.fileno, 4096) or None
        except BlockingIOError:
            return b""
        except OSError:
            return None
