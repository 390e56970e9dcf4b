"""A reward for training language models on exported prompts, in the form that TRL's `reward_funcs` takes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from arcadebench.contract.coach import STATE_SEPARATOR
from arcadebench.contract.game import installed_games
from arcadebench.errors import BadInput

__all__ = ["reply_reward"]

Completion = str | Sequence[Mapping[str, Any]]
_OPEN_THOUGHT = re.compile(r"<([\w:]*(?:think|thought|reason)\w*)>(?!.*</\1>)", re.DOTALL)
_PREFILL_CHARS = 200


def reply_reward(
    completions: Sequence[Completion], state: Sequence[str | None], *, prompts: Sequence[Any] | None = None, **_: Any
) -> list[float | None]:
    """The reward for each completion, given as text or as chat messages, in the state at the same place.

    A row of another task, whose state is None, gets None.
    """
    if isinstance(completions, str) or isinstance(state, str) or len(completions) != len(state):
        raise BadInput("reply_reward takes a list of completions and a list of states, with one state for each.")
    asked = prompts if prompts is not None and len(prompts) == len(state) else [""] * len(state)
    return [
        None if each is None else _reward(_unless_still_thinking(_text(completion), prompt), each)
        for completion, each, prompt in zip(completions, state, asked, strict=True)
    ]


def _unless_still_thinking(reply: str, prompt: Any) -> str:
    """A prompt may end by opening the model's thinking. A completion that never closes it holds no answer."""
    is_prefilled = isinstance(prompt, list | tuple) and prompt and prompt[-1].get("role") == "assistant"
    ending = _text(prompt) if is_prefilled else prompt[-_PREFILL_CHARS:] if isinstance(prompt, str) else ""
    opened = _OPEN_THOUGHT.search(ending)
    return "" if opened and f"</{opened[1]}>" not in reply else reply


def _text(completion: Completion) -> str:
    """The last message is the reply. Its content is text, or parts of which some are text, or absent."""
    if isinstance(completion, str):
        return completion
    try:
        content = (completion[-1].get("content") if len(completion) else None) or ""
        return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
    except (AttributeError, KeyError, TypeError):
        raise BadInput(f"A completion is text or a list of chat messages, not {completion!r:.80}.") from None


def _reward(reply: str, state: str) -> float:
    name, _, own = str(state).partition(STATE_SEPARATOR)
    game, why = installed_games().get(name), "it names no installed game that has a reward"
    if game and (coach := game.coach()):
        try:
            return coach.reward(own, reply)
        except (ValueError, BadInput) as error:
            why = str(error).rstrip(".")
    raise BadInput(f"{state!r:.60} is not a `state` from `arcadebench export --format prompts`: {why}.")
