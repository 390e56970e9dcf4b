"""What a run tells its user while it plays."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from arcadebench.contract.records import Spend
from arcadebench.util.terminal import remark
from arcadebench.util.text import dollars


@dataclass(frozen=True)
class Status:
    name: str
    finished: int
    games: int
    figures: Sequence[str]
    spend: Spend
    projected_usd: float | None
    is_measured: bool  # or else the projection still takes most games to run to their limit

    @property
    def text(self) -> str:
        spent = f"spent {dollars(self.spend.usd, self.spend.is_approximate)}" if self.spend.usd is not None else ""
        projected = (
            f"{'about' if self.is_measured else 'up to about'} {dollars(self.projected_usd)} in all"
            if self.projected_usd
            else ""
        )
        return ", ".join(filter(None, [*self.figures, spent, projected]))


def with_total(statuses: Sequence[Status], cap_usd: float | None) -> Sequence[Status]:
    if len(statuses) == 1:
        return statuses
    projections = [status.projected_usd for status in statuses]
    total = Status(
        "All players",
        sum(status.finished for status in statuses),
        sum(status.games for status in statuses),
        [] if cap_usd is None else [f"cap {dollars(cap_usd)}"],
        sum((status.spend for status in statuses), Spend()),
        None if None in projections else sum(filter(None, projections)),
        all(status.is_measured for status in statuses),
    )
    return [*statuses, total]


class Watcher:
    """Says nothing. The runner calls `progress` often, and a status is only worked out when it is shown."""

    every_s = float("inf")

    def __init__(self) -> None:
        self._shown = time.monotonic()

    def tell(self, text: str) -> None:
        pass

    def show(self, statuses: Sequence[Status]) -> None:
        pass

    def ask(self, question: str, choices: Sequence[str]) -> str | None:
        """None if nobody is there to answer."""
        return None

    def progress(self, statuses: Callable[[], Sequence[Status]]) -> None:
        if time.monotonic() - self._shown >= self.every_s:
            self._shown = time.monotonic()
            self.show(statuses())


class Prefixed(Watcher):
    """Speaks for one of several players."""

    def __init__(self, watcher: Watcher, label: str) -> None:
        self._watcher, self._label = watcher, label

    def tell(self, text: str) -> None:
        self._watcher.tell(f"{self._label}: {text}")

    def ask(self, question: str, choices: Sequence[str]) -> str | None:
        return self._watcher.ask(f"{self._label}: {question}", choices)


class PlainWatcher(Watcher):
    """Plain lines, for logs and notebooks."""

    every_s = 10.0

    def tell(self, text: str) -> None:
        remark(text)

    def show(self, statuses: Sequence[Status]) -> None:
        for status in statuses:
            remark(f"{status.name}: {status.finished} of {status.games} games, {status.text}".removesuffix(", "))
