"""Answers in batches whatever requests are waiting for a model."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from arcadebench.players.child.pipes import Line, one_line

_PATIENCE = 0.1  # how long to wait for a batch's games to ask again, as a share of the time that it took
_QUICK_S = 0.25  # a batch this quick may be racing a clock, and is followed by no wait


@dataclass
class Job:
    number: bytes
    system: str = ""
    prompt: str = ""
    history: Sequence[Sequence[str]] = ()  # each earlier prompt with its reply
    images: Sequence[str] = ()  # each a PNG in base64
    options: list[str] = field(default_factory=list)  # the texts to score
    check_only: bool = False
    cancelled: bool = False


class Method(Protocol):
    """One way to get answers from one kind of model."""

    def check(self, job: Job) -> dict[str, Any]:
        """Raises `BadInput` if the model cannot take this request whole."""

    def answer_some(self, jobs: Sequence[Job]) -> list[dict[str, Any]]:
        """Answers the first of these, as many as the memory holds."""


class Batcher:
    def __init__(self, method: Method, send: Callable[[bytes, bytes], None]) -> None:
        self._method, self._send = method, send
        self._open: dict[bytes, Job] = {}  # in the order of arrival, the batch under way included
        self._changed = threading.Condition()
        self.stopped = False

    def take(self, lines: list[Line]) -> None:
        """A request is cancelled once it is late, and is then never started."""
        with self._changed:
            for number, body in lines:
                if body:
                    self._open[number] = Job(number, **json.loads(body))
                elif job := self._open.pop(number, None):
                    job.cancelled = True
            self._changed.notify()

    def stop(self) -> None:
        self.stopped = True
        self.take([(number, b"") for number in list(self._open)])

    def answer_next(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._open or self.stopped)
            if not (jobs := list(self._open.values())):
                return
        started = time.monotonic()
        try:  # checks come one at a time, before any game
            answers = [self._method.check(jobs[0])] if jobs[0].check_only else self._method.answer_some(jobs)
            outcomes = [b"ok " + json.dumps(answer).encode() for answer in answers]
        except Exception as error:  # the same request would fail again, and that is no fault of the model's play
            outcomes = [b"fatal " + one_line(error)] * len(jobs)
        with self._changed:
            games = len(self._open)
            for job in jobs[: len(outcomes)]:
                self._open.pop(job.number, None)
        for job, outcome in zip(jobs, outcomes, strict=False):
            self._send(job.number, outcome)
        with self._changed:  # or the first game back would start a batch alone, and the others wait for it
            patience_s = _PATIENCE * (time.monotonic() - started - _QUICK_S)
            self._changed.wait_for(lambda: len(self._open) >= games or self.stopped, patience_s)
