"""`http://...`: the user's own endpoint."""

from arcadebench.player import Answer, Player, Prompt, Question
from arcadebench.players.address import parse_address
from arcadebench.players.answers import read_answer
from arcadebench.players.keys import optional_key, required_key
from arcadebench.players.options import PlayerOptions
from arcadebench.players.wire import Wire

TOKEN_VARIABLE = "BENCH_ENDPOINT_TOKEN"
_CHOICE_BODY_S = 10  # a choice is a few bytes, so a body that takes longer is an endless one


class Endpoint(Player):
    may_report_cost = True

    def __init__(self, url: str, options: PlayerOptions) -> None:
        options.refuse("an endpoint", "base_url", "effort", "max_tokens")
        self._address = parse_address(url)
        self._key_variable = options.api_key_env or TOKEN_VARIABLE
        self._key = required_key(options.api_key_env) if options.api_key_env else optional_key(TOKEN_VARIABLE)
        self._wire: Wire | None = None
        self.spec = self._address.shown
        self.fingerprint = self._address.fingerprint
        self.route = "local" if self._address.is_local else "API"

    async def open(self) -> None:
        self._wire = Wire(self._address, self._key, self._key_variable)

    async def close(self) -> None:
        if self._wire:
            await self._wire.close()

    async def keep_ready(self, games: int) -> None:
        assert self._wire
        await self._wire.keep_ready(games)

    async def choose(self, question: Question) -> Answer:
        assert self._wire
        response = await self._wire.post(question.body(), body_within_s=_CHOICE_BODY_S)
        return read_answer(self.spec, question, response.document)

    async def reply(self, prompt: Prompt) -> Answer:
        assert self._wire
        return read_answer(self.spec, prompt, (await self._wire.post(prompt.body())).document)
