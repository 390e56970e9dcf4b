"""Notices a request that did not fit Ollama's context. Ollama cuts one without a word, and answers all the same."""

from typing import Any

from arcadebench.contract.player import OPEN_CALL, Answer, Fatal, OpenCall
from arcadebench.players.forms import Shaped
from arcadebench.players.http.client import Connection
from arcadebench.players.http.parsing import dig, objects
from arcadebench.players.pricing.prices import count_tokens

_TEMPLATE_TOKENS = 32  # at most, that a chat template puts around a message, or that a cut keeps of the start
_IMAGE_TOKENS = 768  # as Ollama counts one when it decides what to drop
_FEWEST_CHARS_A_TOKEN, _MOST_CHARS_A_TOKEN = 2, 5


class OllamaContext:
    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, model.casefold()
        self._size: int | None = None
        self._has_asked = False

    async def check(self, shaped: Shaped, answer: Answer, document: Any) -> None:
        """Raises unless the model saw the whole request. Other servers' answers pass, and they are asked nothing."""
        if dig(document, "system_fingerprint") != "fp_ollama" or self._model.endswith("cloud"):
            return
        # A timed run starts with a practice request, so no answer of a game waits for this.
        if not self._has_asked:
            self._size, self._has_asked = await self._loaded_size(), True
        if self._size is None:
            OPEN_CALL.get(
                OpenCall()
            ).warning = "Ollama does not tell its context at /api/ps, so a request that it cuts cannot be noticed."
        elif loss := _loss(shaped, answer, self._size):
            raise Fatal(
                f"Ollama's context of {self._size:,} tokens is too short: {loss}. The answer is not played. "
                f"Restart Ollama with OLLAMA_CONTEXT_LENGTH={max(32768, 2 * self._size)}, or raise the model's num_ctx."
            ).billing(answer)

    async def _loaded_size(self) -> int | None:
        """Models that share their weights are listed under the name that was loaded first."""
        loaded = objects(dig(await self._connection.look_up("api/ps"), "models"))
        own = [entry for entry in loaded if str(entry.get("name")).casefold() in (self._model, f"{self._model}:latest")]
        return min((size for entry in own or loaded if type(size := entry.get("context_length")) is int), default=None)


def _loss(shaped: Shaped, answer: Answer, size: int) -> str | None:
    """Its usage counts only what was left of the request."""
    texts = [shaped.system or "", *(part for part in shaped.parts if isinstance(part, str))]
    earlier = [text for turn in shaped.history for text in turn]
    if (tokens := count_tokens(answer.usage)) is None:  # as for a reply that it ended for repeating itself
        chars = sum(map(len, [*texts, *earlier, answer.text, answer.reasoning or ""]))
        return "the request and the reply may have filled it" if chars >= size * _FEWEST_CHARS_A_TOKEN else None
    if tokens.input + (tokens.output or 0) >= size:
        return "the request and the reply filled it, which pushes the rules out"
    is_halved = 0 <= tokens.input - size // 2 <= _TEMPLATE_TOKENS  # as newer versions cut a prompt
    if is_halved and sum(map(len, texts)) > tokens.input * _MOST_CHARS_A_TOKEN:
        return "the start of the request was cut off"
    # It drops whole messages. None went if even the longest would fit again, and no token is shorter than a byte.
    longest = max((len(text.encode()) for text in earlier), default=0)
    images = sum(isinstance(part, bytes) for part in shaped.parts)
    if earlier and tokens.input + longest + _TEMPLATE_TOKENS + images * _IMAGE_TOKENS > size:
        return "it has too little room to be sure that no earlier turn was dropped"
    return None
