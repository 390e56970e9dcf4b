"""What a game adds for training: a state for each decision, the reward for any reply there, and a teacher's reply."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any

from arcadebench.errors import BadInput

STATE_SEPARATOR = " "  # an exported state is the game's name, this, and the coach's own text


class NoReward(BadInput):
    """A recording's mode has no reward or label for a single reply. The message completes "RUN: ..."."""


class Coach(ABC):
    teachers: Collection[str] = ()  # the reference players that can answer from any state

    def labels(self, replay: Any, teacher: str) -> Iterator[str]:
        """For each of the replay's decisions, what that teacher would have played. It may raise as `states` does."""
        raise NotImplementedError

    @abstractmethod
    def states(self, replay: Any) -> Iterator[str]:
        """For each of the replay's decisions, all that `reward` needs to know. Raises `NoReward` before the first."""

    @abstractmethod
    def reward(self, state: str, reply: str) -> float:
        """What a chat model's reply is worth there. Raises `ValueError` or `BadInput` if the state is none."""


def named_state(game: str, state: str) -> str:
    return f"{game}{STATE_SEPARATOR}{state}"
