"""`system-one:` and `openai-decisions:`: APIs that choose among options and write no text."""

import json
from typing import Any

from msgspec.structs import replace

from arcadebench.contract.player import Advice, Answer, Question
from arcadebench.errors import BadInput
from arcadebench.options import Named
from arcadebench.players.api_base import ApiPlayer
from arcadebench.players.http.address import Address
from arcadebench.players.http.client import CHOICE_BODY_S
from arcadebench.players.http.credentials import OPENAI, TYPESAFE, Service
from arcadebench.players.http.errors import raise_if_error
from arcadebench.players.http.parsing import dig, objects, read_answer


class DecisionPlayer(ApiPlayer):
    service: Service

    def __init__(self, named: Named) -> None:
        if named.call == "reply":
            raise BadInput(
                f"{named.kind}:{named.target} is a decision model: it chooses among options, and this game needs "
                "written replies. Give a model that writes text."
            )
        super().__init__(named, self.service)
        advice = Advice(choose="Check that the model is a decision model, and that the address speaks this protocol.")
        self.traits = replace(self.traits, advice=advice)

    def body(self, question: Question) -> dict[str, Any]:
        return question.body()

    def as_endpoint_answer(self, question: Question, document: Any) -> Any:
        return document

    async def choose(self, question: Question) -> Answer:
        body = {"model": self.model, **self.body(question)}
        response = await self.connection.post(body, self.route_path, body_within_s=CHOICE_BODY_S)
        raise_if_error(self.base.shown, response.document, self.access.key_hint)
        document = self.as_endpoint_answer(question, response.document)
        answer = read_answer(self.base.shown, question, document)
        if dig(document, "answers", question.name, "type") == "refusal":
            answer.stop, answer.choice, answer.text = "refusal", None, ""
        if answer.cost_usd is None:
            answer.cost_usd = response.reported_cost
        return answer


class SystemOne(DecisionPlayer):
    service, route_path = TYPESAFE, "/v1/systemone"

    def base_of(self, given: Address) -> Address:
        return given.with_path(given.path.removesuffix("/systemone").removesuffix("/v1"))


class OpenAIDecisions(DecisionPlayer):
    service, route_path = OPENAI, "/decisions"

    def __init__(self, named: Named) -> None:
        super().__init__(named)
        if self.pricing.price_list == OPENAI.price_list:
            self.pricing.price_list = "openai-decisions"  # the chat list would charge for output

    def body(self, question: Question) -> dict[str, Any]:
        choices = [{"value": option, "description": text} for option, text in question.options.items()]
        asked = {"type": "choice", "name": question.name, "instructions": question.instructions, "choices": choices}
        return {"input": json.dumps(question.state, ensure_ascii=False), "questions": [asked]}

    def as_endpoint_answer(self, question: Question, document: Any) -> Any:
        """Its answers and probabilities are lists."""
        entries = [entry for entry in objects(dig(document, "answers")) if entry.get("name") in (question.name, None)]
        if len(entries) != 1:
            return document
        shares = {
            str(share.get("value")): share.get("probability") for share in objects(entries[0].get("probabilities"))
        }
        return {**document, "answers": {question.name: {**entries[0], "probabilities": shares}}}
