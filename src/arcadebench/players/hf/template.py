"""Puts messages through a chat template, and finds out from one where a model's reasoning and its turn end."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any

from msgspec import Struct
from transformers.utils.chat_template_utils import render_jinja_template

from arcadebench.errors import BadInput
from arcadebench.reading.reasoning import without_any_reasoning

Messages = list[dict[str, Any]]
_FIELDS = {f"%{code}": datetime(2025, 1, 1).strftime(f"%{code}") for code in "aAbBdHImMpSyY"} | {"%-d": "1"}
_FILLED_IN = "".join(f"|replace{field}" for field in _FIELDS.items())
# Goes before a template, and hides the function that would give it today's date. Only data can be passed to one.
FIXED_DATE = "{% macro strftime_now(form) %}{{ form" + _FILLED_IN + " }}{% endmacro %}\n"


class Template(Struct, frozen=True):
    text: str = ""
    turn_end: str = ""  # the token that ends a reply, if the checkpoint's configs leave it out
    thought_end: str = ""  # what the model writes after its reasoning, if that cannot be switched off
    thought_closing: str = ""  # all that goes between the reasoning and the answer, `thought_end` included


def joined(messages: Messages) -> Messages:
    system, first, *rest = messages
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


def rendered(render: Callable[[Messages], str], messages: Messages, sees: bool, images: int = 0) -> tuple[str, bool]:
    """The text, and whether the system text had to be joined to the user's, as the template refused or dropped it."""
    for form in (messages, joined(messages)):
        in_parts = [each | {"content": [{"type": "text", "text": each["content"]}]} for each in form]
        in_parts[-1]["content"][:0] = [{"type": "image"}] * images
        for shaped in [in_parts] if images else [form, in_parts] if sees else [form]:
            try:
                text, failure = render(shaped), None
            except Exception as error:  # a template is a program, and can raise anything
                text, failure = "", error
            if not failure and messages[0]["content"].strip() in text:
                return text, form is not messages
    if failure:
        raise BadInput(f"Its chat template failed on a request: {type(failure).__name__}: {failure}")
    return text, True


def ends_in_thought(text: str) -> bool:
    return not without_any_reasoning(text[-40:] + "?").endswith("?")


def read_template(text: str, sees: bool, ends: Collection[str], added_tokens: Collection[str]) -> Template:
    """Compares how it writes a request, an answer, and an answer with reasoning. `ends` are the known end tokens."""

    def after_request(*answer: dict[str, str]) -> str:
        options = {"add_generation_prompt": not answer, "enable_thinking": False, "bos_token": "", "eos_token": ""}
        messages = [{"role": "system", "content": "%rules"}, {"role": "user", "content": "%request"}, *answer]
        whole, _ = rendered(
            lambda each: render_jinja_template([each], None, None, text, **options)[0][0], messages, sees
        )
        return whole.rpartition("%request")[2]

    try:
        opening, answer = after_request(), {"role": "assistant", "content": "%answer"}
        before, _, after = after_request(answer).partition("%answer")
        reasoned = after_request(answer | dict.fromkeys(("reasoning_content", "thinking"), "%thought"))
    except BadInput:  # it may take only real requests
        return Template(text)
    closing = reasoned.partition("%thought")[2].partition("%answer")[0]
    header, end = before.removeprefix(opening), ""
    if ends_in_thought(opening):
        closing = closing or f"</{opening.rpartition('<')[2].strip()}\n\n"
        end = closing.strip()
    elif header.strip() and closing.endswith(header):  # the answer has a header of its own, as in gpt-oss
        end = header
    is_known = any(token in after for token in ends)
    turn_ends = [token for token in added_tokens if token.strip() and after.lstrip().startswith(token) and not is_known]
    return Template(text, max(turn_ends, key=len, default=""), end, closing if end else "")
