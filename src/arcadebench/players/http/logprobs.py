"""From a chat completion's log-probabilities to those of a question's options."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from arcadebench.contract.adapter import CHOICE_READERS, read_option
from arcadebench.contract.player import Answer
from arcadebench.players.http.parsing import objects, text_or_none


def choice_probabilities(
    tokens: list[dict[str, Any]], options: Sequence[str], answer: Answer
) -> dict[str, float] | None:
    """From the alternatives to the token that begins the choice. An option that is not among them gets 0."""
    choice = read_option(options, answer, max(CHOICE_READERS))
    texts = [text_or_none(token.get("token")) or "" for token in tokens]
    word, whole = rf"\b({re.escape(choice or '')})\b", "".join(texts)
    # Some servers count the thinking too, and a reason may follow the choice.
    named = [*re.finditer(rf"choice\W+{word}", whole, re.IGNORECASE)] or [*re.finditer(word, whole, re.IGNORECASE)]
    if not (choice and named):
        return None
    token = tokens[bisect_right(list(accumulate(map(len, texts))), named[-1].start(1))]
    shares = dict.fromkeys(options, 0.0)
    for other in objects(token.get("top_logprobs")):
        start, logprob = re.sub(r"^\W+|\W+$", "", text_or_none(other.get("token")) or "").lower(), other.get("logprob")
        meant = [option for option in options if option.lower().startswith(start)]
        if start and len(meant) == 1 and isinstance(logprob, int | float) and logprob <= 0:
            shares[meant[0]] += math.exp(max(logprob, -100))
    return {option: round(share, 6) for option, share in shares.items()} if 0 < sum(shares.values()) < 1.01 else None
