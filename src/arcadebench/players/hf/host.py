"""The child process of an `hf:` player. It loads the model once, and answers in batches whatever is waiting."""

import json
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NoReturn, Protocol

from arcadebench.players.child.pipes import Line, Pipes, one_line


@dataclass
class Job:
    number: bytes
    system: str = ""
    prompt: str = ""
    history: Sequence[Sequence[str]] = ()  # each earlier prompt with its reply
    options: list[str] = field(default_factory=list)  # the texts to score
    check_only: bool = False
    cancelled: bool = False


class Method(Protocol):
    """One way to get answers from one kind of model."""

    batch_size: int

    def check(self, job: Job) -> None:
        """Raises `BadInput` if the model cannot take this request whole."""

    def answer(self, jobs: Sequence[Job]) -> list[dict[str, Any]]: ...


class Batcher:
    def __init__(self, method: Method, send: Callable[[bytes, bytes], None]) -> None:
        self._method = method
        self._send = send
        self._open: dict[bytes, Job] = {}  # in the order of arrival, the batch under way included
        self._changed = threading.Condition()

    def take(self, lines: list[Line]) -> None:
        """A request is cancelled once it is late, and is then never started."""
        with self._changed:
            for number, body in lines:
                if body:
                    self._open[number] = Job(number, **json.loads(body))
                elif job := self._open.pop(number, None):
                    job.cancelled = True
            self._changed.notify()

    def answer_next(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._open)
            jobs = list(islice(self._open.values(), self._method.batch_size))
        try:
            if jobs[0].check_only:  # checks come one at a time, before any game
                self._method.check(jobs[0])
            answers = [{}] if jobs[0].check_only else self._method.answer(jobs)
            outcomes = [b"ok " + json.dumps(answer).encode() for answer in answers]
        except Exception as error:  # the same request would fail again, and that is no fault of the model's play
            outcomes = [b"fatal " + one_line(error)] * len(jobs)
        for job, outcome in zip(jobs, outcomes, strict=True):
            with self._changed:
                self._open.pop(job.number, None)
            self._send(job.number, outcome)


def main() -> NoReturn:
    pipes = Pipes()
    try:
        from arcadebench.players.hf.loading import load

        method, hardware = load(**json.loads(sys.argv[1]))
    except Exception as error:
        pipes.fail(error)
    batcher = Batcher(method, pipes.answer)
    pipes.ready(batcher.take, hardware)
    while True:
        batcher.answer_next()


if __name__ == "__main__":
    main()
