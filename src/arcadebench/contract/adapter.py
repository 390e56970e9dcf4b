"""How a chat model is asked a question that has options, and how its choice is read from its reply."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from arcadebench.contract.player import Answer, Prompt, Question
from arcadebench.reading.choices import standing_choice
from arcadebench.reading.old_choices import choice_1, choice_2

Schema = dict[str, Any]
CHOICE_READERS: dict[int, Callable[[str, frozenset[str]], str]] = {1: choice_1, 2: choice_2, 3: standing_choice}


def as_prompt(question: Question) -> Prompt:
    """Every reply is spelled out, since a single example would favour its option."""
    lines = [
        "State:",
        json.dumps(question.state, indent=1, ensure_ascii=False),
        "",
        "Options:",
        *(f"- {option}: {text}" for option, text in question.options.items()),
        "",
        "Reply with exactly one of these JSON objects, and nothing else:",
        *map(as_reply, question.options),
    ]
    return Prompt(question.instructions, "\n".join(lines), history=question.history)


def as_reply(choice: str) -> str:
    """What a model should write to make this choice."""
    return json.dumps({"choice": choice}, ensure_ascii=False)


def choice_schema(question: Question) -> Schema:
    """The options are sorted, because servers compile each new schema before they answer."""
    choice = {"type": "string", "enum": sorted(question.options)}
    return {"type": "object", "properties": {"choice": choice}, "required": ["choice"], "additionalProperties": False}


def read_option(options: Iterable[str], answer: Answer, reader_version: int) -> str | None:
    """The option that a reply chooses. One that was refused or cut off has chosen nothing, whatever it holds."""
    lowered = {option.lower(): option for option in options}
    return lowered.get(CHOICE_READERS[reader_version](answer.text, frozenset(lowered))) if answer.stop == "ok" else None
