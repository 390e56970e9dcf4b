"""What chat APIs share: the parts of a request that a server may turn down, and doing without them."""

import re
from dataclasses import dataclass, replace

from arcadebench.player import Answer, Prompt, Transient
from arcadebench.players.adapter import ChatModel, Schema
from arcadebench.players.api import ApiPlayer
from arcadebench.players.faults import Rejected
from arcadebench.players.options import PlayerOptions
from arcadebench.players.services import Service

DEFAULT_MAX_TOKENS = 64_000
_ABOUT_SCHEMA = re.compile(r"response.?format|schema|output.(config.)?format|structured.output|json.mode", re.I)
_ABOUT_CAP = re.compile(r"max\w{0,12}tokens|context.(length|window|size)", re.I)
_ABOUT_CAP_NAME = re.compile(r"use .max_completion_tokens", re.I)


@dataclass(frozen=True)
class Form:
    max_tokens: int | None  # None leaves the limit to the server
    cap_field: str = "max_tokens"  # which every local server knows
    takes_schema: bool = True


class ChatApi(ChatModel, ApiPlayer):
    def __init__(self, kind: str, model: str, options: PlayerOptions, usual: Service | None) -> None:
        super().__init__(kind, model, options, usual)
        self.options = options
        self._form = Form(options.max_tokens or DEFAULT_MAX_TOKENS)

    async def request(self, prompt: Prompt, schema: Schema | None, form: Form) -> Answer:
        raise NotImplementedError

    async def complete(self, prompt: Prompt, schema: Schema | None) -> Answer:
        form = self._form
        schema = schema if form.takes_schema else None
        try:
            return self.priced(await self.request(prompt, schema, form))
        except Rejected as rejection:
            if not (change := self._give_way(rejection.body, form, schema)):
                raise
            raise Transient(f"{rejection.said}. The next request goes {change}.") from None

    def _give_way(self, complaint: str, sent: Form, schema: Schema | None) -> str | None:
        """Gives up only what the user did not ask for, and says what."""
        if schema and _ABOUT_SCHEMA.search(complaint):
            self._form = replace(self._form, takes_schema=False)
            return "without a schema"
        if sent.cap_field == "max_tokens" and _ABOUT_CAP_NAME.search(complaint):
            self._form = replace(self._form, cap_field="max_completion_tokens")
            return "with max_completion_tokens"
        if sent.max_tokens and self.options.max_tokens is None and _ABOUT_CAP.search(complaint):
            self._form = replace(self._form, max_tokens=None)
            return "with the server's own token limit"
        return None
