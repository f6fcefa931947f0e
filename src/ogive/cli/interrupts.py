"""Ending a command at once on Ctrl-C or SIGTERM, with no partial output.

Python raises KeyboardInterrupt only between its own instructions, so it would wait for the
compiler, the solver or a long kernel, and some libraries swallow it. A thread listens instead.
"""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ogive.io import drafts

_STANDARD_ERROR = 2
_SHOW_CURSOR = b"\x1b[?25h"  # Progress bars hide it.


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """A command that sets its own handler for a signal, as `serve` does, stops in its own way."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with ExitStack() as undo:
        receiver, sender = map(undo.enter_context, socket.socketpair())
        listener = threading.Thread(target=_listen, args=[receiver], daemon=True)
        listener.start()
        undo.callback(listener.join)
        undo.callback(sender.close)
        sender.setblocking(False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(sender.fileno()))
        for number in (signal.SIGINT, signal.SIGTERM):
            # A shell starts background jobs with Ctrl-C ignored.
            if (earlier := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                signal.signal(number, _leave_to_listener)
                undo.callback(signal.signal, number, earlier)
        yield


def _leave_to_listener(*_: object) -> None:
    pass


def _listen(signals: socket.socket) -> None:
    while received := signals.recv(1):
        if signal.getsignal(number := received[0]) is _leave_to_listener:
            _stop(number)


def _stop(number: int) -> None:
    drafts.abandon()
    with suppress(OSError):
        opening = _SHOW_CURSOR + b"\n" if os.isatty(_STANDARD_ERROR) else b""
        os.write(_STANDARD_ERROR, opening + b"Interrupted.\n")
    os._exit(128 + number)
