"""`http://...`: the user's own endpoint."""

from arcadebench.contract.player import OPEN_CALL, Advice, Answer, OpenCall, Prompt, Question, Traits
from arcadebench.options import Named
from arcadebench.players.http.address import parse_address
from arcadebench.players.http.client import CHOICE_BODY_S, Connection, HttpPlayer
from arcadebench.players.http.credentials import named_headers, named_key, optional_key
from arcadebench.players.http.parsing import read_answer
from arcadebench.players.pricing.prices import Prices

TOKEN_VARIABLE = "BENCH_ENDPOINT_TOKEN"
_ADVICE = Advice(
    choose='An endpoint answers like {"choice": "up"}, or {"answers": {"snake": {"choice": "up"}}}.',
    reply='An endpoint answers like {"reply": TEXT}, with TEXT in the form that the prompt shows.',
    only_reasoning='What an endpoint sends as "reasoning" is never played. Send the answer itself too.',
    cut_prompt="Give the model behind the endpoint the whole request, and a context that holds it.",
)


class Endpoint(HttpPlayer):
    takes = "instructions", "api_key_env", "header"

    def __init__(self, named: Named) -> None:
        address, options = parse_address(f"{named.kind}:{named.target}"), named.options
        key = named_key(options) if options.api_key_env else optional_key(TOKEN_VARIABLE)
        self.connection = Connection(address, key, options.api_key_env or TOKEN_VARIABLE, own=named_headers(options))
        self.traits = Traits(
            spec=address.shown,
            route="local" if address.is_local else "API",
            fingerprint=address.fingerprint,
            pricing=Prices(address.shown, options.prices),
            may_report_cost=True,
            advice=_ADVICE,
        )

    async def choose(self, question: Question) -> Answer:
        response = await self.connection.post(question.body(), headers=_which_call(), body_within_s=CHOICE_BODY_S)
        return read_answer(self.traits.spec, question, response.document)

    async def reply(self, prompt: Prompt) -> Answer:
        response = await self.connection.post(prompt.body(), headers=_which_call())
        return read_answer(self.traits.spec, prompt, response.document)


def _which_call() -> dict[str, str]:
    call = OPEN_CALL.get(OpenCall())
    if not call.game:
        return {"Arcadebench-Warmup": "1"}
    return {"Arcadebench-Game": call.game, "Arcadebench-Turn": str(call.turn)}
