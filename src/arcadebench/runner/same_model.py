"""Finds out whether the model that is playing is the one whose answers a stored run holds."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Literal

from arcadebench.contract.player import Answer, Call, Failure, Request
from arcadebench.contract.referee import Stopped
from arcadebench.runner.calls import Caller
from arcadebench.store.sample import Sample, Sampled, read_sample, saved_sample, spread
from arcadebench.util.clock import now

Verdict = Literal["same", "changed", "unknown"]
FEW = {"choose": 12, "reply": 4}  # requests, for a paid player or a chat server. A reply tells more than a choice
_MANY = {"choose": 400, "reply": 40}
_ENOUGH_S = 5.0  # after which a few will do
_STUCK_S = 30  # beyond ten times its usual latency: a finished run waits no longer for its closing sample
_ASKED_AGAIN = 3
_SAME_PROBABILITY = 1e-5


class Recognizer:
    """Its requests are no part of a game."""

    def __init__(self, caller: Caller, call: Call, *, paused: bool) -> None:
        self._caller, self._call, self._paused = caller, call, paused
        self._evidence = caller.meter.player.traits.evidence

    async def verdict(self, folder: Path) -> Verdict:
        """On a run that holds answers."""
        known = read_sample(folder, self._call)
        if not (sample := known or await self._saved(folder)):
            return "unknown"
        if self._evidence == "version":
            sample = [min(sample, key=lambda each: each.answer.cost_usd or 0.0)]
        again: Sample = []
        async for before, after in self._asking(sample):
            if after.answer.server_fault:
                return "unknown"
            if not after.answer.is_by(before.answer.model):
                return "changed"
            if self._evidence == "version":
                return "same"
            again.append(after)
            if not self._alike(before, after) and known is not None:
                return "changed" if known and await self._repeats([after] * _ASKED_AGAIN) else "unknown"
        differing = [before for before, after in zip(sample, again, strict=False) if not self._alike(before, after)]
        if not differing:
            return "same"
        # It may never have repeated itself. Memory cannot explain a game's first answer, nor chance a steady one.
        could_tell = self._evidence == "answers" and not self._caller.meter.is_paid
        is_other = could_tell and any(each.opens_game for each in differing) and await self._repeats(again[::-1])
        return "changed" if is_other else "unknown"

    async def opening_sample(self, requests: Iterable[Request]) -> Sample | None:
        """Before play, for a chat server: it may sample, so if it is cut short its games will not tell who played."""
        if self._evidence != "greedy answers":
            return None
        sample = [Sampled(request, Answer()) for request in spread(list(requests), FEW[self._call])]
        return [after async for _, after in self._asking(sample) if not after.answer.server_fault] or None

    async def closing_sample(self, folder: Path) -> Sample | None:
        """After play. A player that repeats its answers now must have changed if it later does not."""
        if self._evidence not in ("answers", "greedy answers"):
            return None
        sample: Sample = []
        try:
            async for before, after in self._asking(await self._saved(folder), patient=False):
                if after.answer.server_fault:
                    return None
                if self._evidence == "answers" and not self._alike(before, after):
                    return []
                sample.append(after)
        except (Stopped, Failure, TimeoutError):  # the games are played, and stand without it
            return None
        return sample or None

    async def _saved(self, folder: Path) -> Sample:
        is_cheap = self._evidence == "answers" and not self._caller.meter.is_paid
        return await asyncio.to_thread(saved_sample, folder, (_MANY if is_cheap else FEW)[self._call])

    async def _repeats(self, sample: Sample) -> bool:
        async for before, after in self._asking(sample):
            if not self._alike(before, after):
                return False
        return True

    async def _asking(
        self, sample: Sample, *, patient: bool = True
    ) -> AsyncIterator[tuple[Sampled[Request], Sampled[Request]]]:
        """Each with what the player answers to it now."""
        started = now()
        for asked, each in enumerate(sample):
            if asked >= FEW[self._call] and (self._caller.meter.is_paid or now() - started > _ENOUGH_S):
                return
            yield each, Sampled(each.request, await self._ask(each, patient), each.opens_game)

    async def _ask(self, sampled: Sampled[Request], patient: bool) -> Answer:
        caller, request, greedy = self._caller, sampled.request, self._evidence == "greedy answers"
        try:
            if patient:
                return await caller.until_answered(request, paused=self._paused, greedy=greedy)
            limit_s = min(caller.timeout_s, _STUCK_S + 10 * sampled.answer.latency_ms / 1000)
            return await caller.once(request, limit_s, paused=self._paused, greedy=greedy)
        except Stopped as stop:
            if not (greedy and "temperature" in str(stop)):
                raise
            self._evidence = "version"  # only providers' reasoning models refuse it, so this server is a gateway
            return await self._ask(sampled, patient)

    def _alike(self, before: Sampled[Request], after: Sampled[Request]) -> bool:
        one, other = before.answer, after.answer
        texts = sorted((_written(one, self._evidence), _written(other, self._evidence)), key=len)
        if "length" in (one.stop, other.stop) and texts[0]:
            return texts[1].startswith(texts[0][:-1])  # a cut may fall inside a character
        shares, others = one.probabilities or {}, other.probabilities or {}
        return (
            (texts[0], (one.choice or "").strip(), shares.keys())
            == (texts[1], (other.choice or "").strip(), others.keys())
        ) and all(math.isclose(shares[name], others[name], abs_tol=_SAME_PROBABILITY) for name in shares)


def _written(answer: Answer, evidence: str) -> str:
    """The start of a chat model's reply may be all reasoning. What others give as that may hold a time or an id."""
    return (answer.reasoning or "") * (evidence == "greedy answers") + answer.text
