"""What a recording keeps of the times when its clock was held, and what too many of them cost a run."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial

from arcadebench.contract.player import Answer
from arcadebench.contract.records import Count, Label
from arcadebench.contract.scorer import counted_holds
from arcadebench.contract.tables import Column, Remark
from arcadebench.util.text import percent

_HELD_TOO_OFTEN = "Its outages and rate limits held the clock too often, which could buy time to think."


class TimedAnswer(Answer, kw_only=True, omit_defaults=True, gc=False):
    held: Count | bool = 0  # the requests that the player's own failures held here, before this one was asked again
    outage: Label | None = None  # which held them. Games that were held together have the same


def holds_of(answers: Iterable[TimedAnswer]) -> dict[str, int]:
    """By outage."""
    holds = Counter[str]()
    for answer in [answer for answer in answers if answer.held]:
        holds[answer.outage or ""] += answer.held
    return dict(holds)


def held_column(most: float) -> Column:
    meaning = f"Asked again after an outage or a rate limit. Its worst outage aside, over {most:.0%} does not rank."
    share = partial(percent, decimals=1)
    return Column("held_share", "Held", share, lower_is_better=True, reported=True, blank_at=0, meaning=meaning)


def held_too_often(games: list[Mapping[str, int]], requests: int, most: float, noun: str) -> Remark | None:
    share = counted_holds(games) / max(1, requests)
    return Remark(f"{share:.2%} of its {noun} held", _HELD_TOO_OFTEN) if share > most else None
