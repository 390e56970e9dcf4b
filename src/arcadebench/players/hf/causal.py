"""How a causal model writes replies and scores options, computing once what requests have in common."""

import base64
import inspect
import io
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import torch
from PIL import Image
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from arcadebench.errors import BadInput
from arcadebench.players.hf.batching import Job
from arcadebench.players.hf.methods import Answers, Method, Tokens, choices, log_probability
from arcadebench.players.hf.template import ends_in_thought

_ROOM = 256  # tokens that a cache grows by
_SPREAD = 128  # tokens by which requests that are scored together may differ in length


def _shared_length(rows: Sequence[Tokens]) -> int:
    first, last = min(rows), max(rows)  # what these two share, all do
    return next((place for place, token in enumerate(first) if token != last[place]), len(first))


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """Keeps room ahead. DynamicLayer copies all it holds for each token, and StaticLayer attends to its empty room."""

    def __init__(self, rows: Sequence[Any]) -> None:
        """Starts from one layer of each row's own cache, padded on the left."""
        super().__init__()
        self.lazy_initialization(rows[0].keys, rows[0].values)
        width, pad = max(row.get_seq_length() for row in rows), torch.nn.functional.pad
        self.keys, self.values = self.room = [
            torch.cat([pad(each, (0, 0, width - each.shape[2], 0)) for each in part])
            for part in zip(*((row.keys, row.values) for row in rows), strict=True)
        ]

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[Any, Any]:
        start, end = self.get_seq_length(), self.get_seq_length() + keys.shape[2]
        if end > self.room[0].shape[2]:
            self.room = [torch.nn.functional.pad(each, (0, 0, 0, _ROOM)) for each in self.room]
        self.room[0][:, :, start:end], self.room[1][:, :, start:end] = keys, values
        self.keys, self.values = (each[:, :, :end] for each in self.room)
        return self.keys, self.values


@dataclass
class _Draft:
    job: Job
    read: Tokens
    written: Tokens = field(default_factory=list)
    stop: str | None = None


class Writer(Method):
    """Writes replies. Without sampling options, the checkpoint's own generation config applies."""

    may_think = True

    def __init__(self, *parts: Any, max_tokens: int, **sampling: float) -> None:
        super().__init__(*parts)
        stated, self.max_tokens = self.model.generation_config, max_tokens
        adapter = getattr(self.model, "active_peft_config", None)
        # These adapters act on the input as a whole. Any other has changed the base model's layers in place.
        is_whole = adapter and (adapter.is_prompt_learning or getattr(adapter, "alora_invocation_tokens", None))
        self.model = self.model.get_base_model() if adapter and not is_whole else self.model
        takes = inspect.signature(self.model.forward).parameters
        self._no_logits = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        with torch.no_grad():
            made = self.model(self.padded([[0]]), use_cache=True).get("cache") if "cache" in takes else None
        # Recurrent layers' caches cannot be cut, and some do not give the same numbers as one whole pass.
        kinds = set(map(type, getattr(made, "layers", ())))
        self._has_cache = bool(kinds) and kinds <= {DynamicLayer, DynamicSlidingWindowLayer}
        self._kept: deque[list[Any]] = deque(maxlen=1)  # the latest rows that were read, each with its cache
        # LongRoPE changes every position's encoding once the longest row passes this length.
        is_long = "longrope" in str(rope := getattr(self.config, "rope_parameters", None) or {})
        self._longest_shared = rope.get("original_max_position_embeddings", 0) if is_long else torch.inf
        ends = stated.eos_token_id if isinstance(stated.eos_token_id, list) else [stated.eos_token_id]
        ends = [*ends, self.tokenizer.eos_token_id, self.tokenizer.get_added_vocab().get(self.template.turn_end)]
        self._ends = [token for token in ends if token is not None]
        self.stops = [stated.stop_strings] if isinstance(stated.stop_strings, str) else list(stated.stop_strings or ())
        self._options: dict[str, Any] = {
            **dict.fromkeys(("num_beams", "num_return_sequences"), 1),
            **dict.fromkeys(("stop_strings", "cache_implementation", "max_time")),
            **{"use_cache": True, "return_dict_in_generate": True, "eos_token_id": self._ends or None},
            "top_k": stated.top_k or 0,  # transformers would add 50
            "pad_token_id": next(iter(self._ends), 0),
        }
        if sampling.get("temperature") == 0:
            self._options["do_sample"] = False
        elif sampling:
            self._options |= {"do_sample": True, **sampling}

    def shares(self, length: int) -> bool:
        return self._has_cache and length <= self._longest_shared

    def read(self, row: Tokens) -> Any:
        """A cache after this row. It is kept, since the same game's next request will start much like it."""
        if hasattr(self.model.base_model, "rope_deltas"):  # Qwen's vision models remember their last batch's shape
            self.model.base_model.rope_deltas = None
        nearest: list[Any] = max(self._kept, key=lambda kept: _shared_length([kept[0], row]), default=[[], ()])
        done = _shared_length([nearest[0], row])
        cache = self.extended(nearest[1], done, [row])
        if 0 < done == len(nearest[0]):
            nearest[:] = row, cache
        else:
            self._kept.append([row, cache])
        return cache

    def extended(self, cache: Any, done: int, rows: Sequence[Tokens]) -> Any:
        """A new cache, with the first `done` tokens from that of one row."""
        cache = DynamicCache(
            [[part[:, :, :done].expand(len(rows), -1, -1, -1) for part in layer[:2]] for layer in cache if done]
        )
        if done < len(rows[0]):
            self.model(self.padded([row[done:] for row in rows]), cache=cache, use_cache=True, **self._no_logits)
        return cache

    @cached_property
    def _pads(self) -> bool:
        """Whether padding on the left changes nothing. Some architectures and generation options ignore the mask."""
        if self.model.generation_config.no_repeat_ngram_size or self.model.generation_config.min_length:
            return False
        options = self._options | {"do_sample": False, "max_new_tokens": 1, "output_logits": True}
        short, long = list(range(5, 9)), list(range(10, 42))
        alone = self.model.generate(**self.masked([short]), **options).logits[0][0]
        padded = self.model.generate(**self.masked([short, long], 9, "left"), **options).logits[0][0]
        return bool((alone - padded).std() <= torch.finfo(self.model.dtype).eps ** 0.5 * alone.std())

    def _with_pictures(self, jobs: Sequence[Job]) -> Any:
        texts = [self.request_text(job)[0] for job in jobs]
        pictures = [[Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB") for png in j.images] for j in jobs]
        has_start = bool(self.tokenizer.bos_token) and texts[0].startswith(self.tokenizer.bos_token)
        options = {"padding": len(jobs) > 1, "padding_side": "left", "add_special_tokens": not has_start}
        inputs = self.processor()(text=texts, images=pictures, return_tensors="pt", **options)
        return inputs.to(self.model.device, self.model.dtype)

    def encode(self, job: Job) -> list[Tokens]:
        rows = self._with_pictures([job]).input_ids.tolist() if job.images else [self.tokens(self.request_text(job)[0])]
        return self.must_fit(job, rows, self.max_tokens)

    def answer(self, jobs: Sequence[Job]) -> Answers:
        """Special tokens stay in the text, since they tell reasoning from the answer."""
        drafts = [_Draft(job, Writer.encode(self, job)[0]) for job in jobs]
        self._kept = deque(self._kept, len(jobs))
        while left := sorted((each for each in drafts if not each.stop), key=lambda each: each.read):
            fitting = [each for each in left if len(each.read) + self.max_tokens <= self._longest_shared]
            self._write(fitting if fitting[1:] and self._pads else left[:1])
        return [
            {
                "text": self.tokenizer.decode([token for token in each.written if token not in self._ends]),
                "stop": each.stop,
                "usage": {"input_tokens": len(each.read), "output_tokens": len(each.written)},
            }
            for each in drafts
        ]

    def _write(self, drafts: list[_Draft]) -> None:
        """Returns once half have ended, so that one long reply does not keep a whole batch running."""
        rows, has_pictures = [each.read + each.written for each in drafts], bool(drafts[0].job.images)
        inputs = self._with_pictures([each.job for each in drafts]) if has_pictures else self.masked(rows, 0, "left")
        if not has_pictures and self.shares(len(drafts[0].read) + self.max_tokens):
            layers = zip(*(self.read(row[:-1]).layers for row in rows), strict=True)
            inputs["cache"] = Cache(layers=list(map(_RoomyLayer, layers)))

        def note(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            for draft, token in zip(drafts, tokens[:, -1].tolist(), strict=True):
                draft.stop = draft.stop or self._add(draft, token)
            are_few = not has_pictures and 2 * sum(not each.stop for each in drafts) <= len(drafts)
            return torch.tensor([are_few or bool(each.stop) for each in drafts], device=tokens.device)

        self.model.generate(**inputs, stopping_criteria=[note], max_new_tokens=self.max_tokens, **self._options)

    def _add(self, draft: _Draft, token: int) -> str | None:
        """Gives why the reply ends there, if it does."""
        draft.written.append(token)
        if token in self._ends or any(stop in self.tokenizer.decode(draft.written[-64:]) for stop in self.stops):
            return "ok"
        return "length" if draft.job.cancelled or len(draft.written) >= self.max_tokens else None


class CausalScorer(Writer):
    """Reads each request once, and then all options in one pass. A model that must reason first writes that.

    Padding only ever follows a row, where no causal model can see it. So the requests are read together as far as the
    shortest goes, and the rest of each goes with its options.
    """

    may_think = False

    def encode(self, job: Job, thought: str | None = None) -> list[Tokens]:
        request = self.request_text(job)[0]
        if ends_in_thought(request) and not self.template.thought_end:
            raise BadInput("Its chat template opens a reasoning block, and does not show how that is closed.")
        rows = [self.tokens(request + (thought or "") + self.template.thought_closing + each) for each in job.options]
        return self.must_fit(job, rows, self.max_tokens if self.template.thought_end and thought is None else 0)

    def answer(self, jobs: Sequence[Job]) -> Answers:
        end, closing = self.template.thought_end, self.template.thought_closing
        self.stops = [end]
        written = super().answer(jobs) if end else []
        thoughts = [each["text"].partition(end)[0].removesuffix(closing.partition(end)[0]) for each in written]
        encoded = list(map(self.encode, jobs, thoughts or [""] * len(jobs)))
        starts, scores = [_shared_length([row[:-1] for row in rows]) for rows in encoded], dict[int, Any]()
        for _, alike in groupby(sorted(range(len(jobs)), key=starts.__getitem__), lambda n: starts[n] // _SPREAD):
            group = list(alike)
            scores |= zip(group, self._scores([encoded[n] for n in group], [starts[n] for n in group]), strict=True)
        answers = choices(torch.cat([scores[number] for number in range(len(jobs))]), jobs, starts)
        for answer, thought, each in zip(answers, thoughts, written, strict=False):
            answer |= {"reasoning": thought, "usage": each["usage"]}
        return answers

    def _scores(self, encoded: list[list[Tokens]], starts: list[int]) -> Any:
        """Each request's scores. Its options begin at its start."""
        owners = [number for number, rows in enumerate(encoded) for _ in rows]
        rows = [row for options in encoded for row in options]
        if self.shares(max(map(len, rows))):
            done = min(starts) - 1
            requests = [options[0][:done] for options in encoded]
            shared = _shared_length(requests)
            cache = self.extended(self.read(requests[0][:shared]), shared, requests)
            cache.reorder_cache(torch.tensor(owners))
            logits = self.model(self.padded([row[done:-1] for row in rows]), cache=cache).logits
            logits = [given[: len(row) - done - 1] for given, row in zip(logits, rows, strict=True)]
        else:
            logits = (self.model(self.padded([row[:-1]]), use_cache=False).logits[0] for row in rows)
        scores = [
            log_probability(given[starts[owner] - len(row) :], row[starts[owner] :])
            for given, row, owner in zip(logits, rows, owners, strict=True)
        ]
        return torch.stack(scores).split(list(map(len, encoded)))
