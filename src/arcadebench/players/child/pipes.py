"""The child's end. The process ends when its input does, so it never outlives the run."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from arcadebench.errors import ArcadeError

Line = tuple[bytes, bytes]  # a call's number, and its body, which is empty in a cancellation


def describe(error: BaseException) -> str:
    """The exception and the line that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename.startswith("<frozen") else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"


def one_line(error: BaseException) -> bytes:
    text = str(error) if isinstance(error, ArcadeError) else describe(error)
    return " ".join(text[:4000].split()).encode(errors="replace")


class Pipes:
    """Moves the standard streams aside, so that other code can print and read without touching the conversation."""

    def __init__(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        requests, self._answers = os.dup(0), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._writing = threading.Lock()
        # No request comes before `ready`, but the end of the input may.
        threading.Thread(target=self._listen, args=(requests,), daemon=True).start()

    def ready(self, take: Callable[[list[Line]], None], about: str = "") -> None:
        """From now on `take` gets the lines that arrive together, on the listening thread."""
        self._take = take
        self.answer(b"ready", about.encode())

    def fail(self, error: BaseException) -> NoReturn:
        os.write(self._answers.fileno(), one_line(error) + b"\n")
        os._exit(1)

    def answer(self, number: bytes, outcome: bytes) -> None:
        with self._writing:
            self._answers.write(b"%s %s\n" % (number, outcome))
            self._answers.flush()

    def _listen(self, pipe: int) -> None:
        unfinished = b""
        while piece := os.read(pipe, 1 << 20):
            *lines, unfinished = (unfinished + piece).split(b"\n")
            self._take([line.partition(b" ")[::2] for line in lines])
        os._exit(0)
