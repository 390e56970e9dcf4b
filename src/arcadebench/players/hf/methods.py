"""How each kind of model scores options or writes replies. No answer depends on what shares its batch."""

import copy
import inspect
from collections.abc import Sequence
from functools import lru_cache
from itertools import starmap
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from arcadebench.contract.player import Exchanged, Prompt
from arcadebench.errors import BadInput
from arcadebench.players.hf.host import Job

Tokens = list[int]


def _shared_length(rows: Sequence[Tokens]) -> int:
    first, last = min(rows), max(rows)  # what these two share, all do
    return next((place for place, token in enumerate(first) if token != last[place]), len(first))


class _Method:
    batch_size = 8

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model.requires_grad_(False), tokenizer
        self._positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or -1  # T5 has none

    def check(self, job: Job) -> None:
        self.encode(job)

    def encode(self, job: Job) -> Any:
        raise NotImplementedError

    def must_fit(self, tokens: int, what: str = "A request takes", advice: str = "") -> None:
        if 0 < self._positions < tokens:
            raise BadInput(f"{what} {tokens:,} tokens, and the model has only {self._positions:,} positions.{advice}")

    def options_must_fit(self, rows: list[Tokens]) -> list[Tokens]:
        self.must_fit(max(map(len, rows)))
        if len(rows) > 1 and all(row == rows[0] for row in rows):
            raise BadInput("Its tokenizer cannot tell the options apart. Was the tokenizer saved with the model?")
        return rows

    def padded(self, rows: Sequence[Tokens], filler: int = 0) -> torch.Tensor:
        width = max(map(len, rows))
        return torch.tensor([row + [filler] * (width - len(row)) for row in rows], device=self.model.device)

    def masked(self, rows: Sequence[Tokens], filler: int) -> dict[str, torch.Tensor]:
        return {"input_ids": self.padded(rows, filler), "attention_mask": self.padded([[1] * len(row) for row in rows])}

    def request_text(self, job: Job, *, may_think: bool = False) -> str:
        """Through the chat template, if there is one. One that takes no system message gets it with the user's."""
        system, *turns = Prompt(job.system, job.prompt, history=tuple(starmap(Exchanged, job.history))).messages()
        joined = [turns[0] | {"content": f"{job.system}\n\n{turns[0]['content']}"}, *turns[1:]]
        if not self.tokenizer.chat_template:
            return "".join(message["content"] + "\n" for message in joined)
        options = {"tokenize": False, "add_generation_prompt": True} | ({} if may_think else {"enable_thinking": False})
        try:
            text: str = self.tokenizer.apply_chat_template([system, *turns], **options)
        except TemplateError:
            text = ""
        if job.system.strip() not in text:
            text = self.tokenizer.apply_chat_template(joined, **options)
        return text

    def request_tokens(self, text: str) -> Tokens:
        """A chat template writes its own special tokens."""
        tokens: Tokens = self.tokenizer(text, add_special_tokens=not self.tokenizer.chat_template)["input_ids"]
        return tokens


def _choices(scores: torch.Tensor, jobs: Sequence[Job], tokens: Sequence[int]) -> list[dict[str, Any]]:
    """`scores` has one for each option of each job in turn."""
    shares = [part.softmax(0) for part in scores.cpu().double().split([len(job.options) for job in jobs])]
    if any(part.isnan().any() for part in shares):
        raise BadInput(
            "The model gives an option a score that is no number. Its weights may have diverged in training."
        )
    return [
        {"probabilities": part.tolist(), "usage": {"input_tokens": read, "output_tokens": 0}}
        for part, read in zip(shares, tokens, strict=True)
    ]


def _log_probability(logits: torch.Tensor, tokens: Tokens) -> torch.Tensor:
    return logits[: len(tokens)].float().log_softmax(-1)[range(len(tokens)), tokens].sum()


class Classifier(_Method):
    """Scores each option's text alone."""

    auto_class: Any = AutoModelForSequenceClassification
    batch_size = 16

    def encode(self, job: Job) -> list[Tokens]:
        return self.options_must_fit(self.tokenizer(job.options)["input_ids"])

    def answer(self, jobs: Sequence[Job]) -> list[dict[str, Any]]:
        encoded = list(map(self.encode, jobs))
        rows = [row for options in encoded for row in options]
        filler = self.model.config.get_text_config().pad_token_id
        # A decoder finds the end of a text by the padding token, so one without it takes a text at a time.
        batches = [[row] for row in rows] if filler is None else [rows]
        scores = torch.cat([self.model(**self.masked(batch, filler or 0)).logits[:, 0] for batch in batches])
        return _choices(scores, jobs, [sum(map(len, options)) for options in encoded])


class Seq2SeqScorer(_Method):
    """Encodes each request once, and decodes all its options together."""

    auto_class: Any = AutoModelForSeq2SeqLM

    def encode(self, job: Job) -> tuple[Tokens, list[Tokens]]:
        request = self.request_tokens(self.request_text(job))
        self.must_fit(len(request))
        return request, self.options_must_fit(self.tokenizer(job.options, add_special_tokens=False)["input_ids"])

    def answer(self, jobs: Sequence[Job]) -> list[dict[str, Any]]:
        requests, options = zip(*map(self.encode, jobs), strict=True)
        owners = [number for number, rows in enumerate(options) for _ in rows]
        replies = [row for rows in options for row in rows]
        inputs = self.masked(requests, self.tokenizer.pad_token_id or 0)
        encoded = self.model.get_encoder()(**inputs)
        logits = self.model(
            encoder_outputs=type(encoded)(last_hidden_state=encoded.last_hidden_state[owners]),
            attention_mask=inputs["attention_mask"][owners],
            labels=self.padded(replies),
            use_cache=False,
        ).logits
        return _choices(torch.stack(list(map(_log_probability, logits, replies))), jobs, list(map(len, requests)))


class _Causal(_Method):
    """Computes the system text once, and keeps what attention needs of it."""

    auto_class: Any = AutoModelForCausalLM
    # The caches that give the same numbers as one whole pass. Some recurrent layers' do not.
    exact_caches: tuple[Any, ...] = (DynamicLayer, DynamicSlidingWindowLayer)

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        takes = inspect.signature(model.forward).parameters
        self._no_logits = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        layers = getattr(self.read([[0]], None), "layers", None) if "cache" in takes else None
        self.has_cache = bool(layers) and all(type(layer) in self.exact_caches for layer in layers or ())
        self._computed = lru_cache(4)(self._compute)

    def read(self, rows: Sequence[Tokens], cache: Any) -> Any:
        """Gives the cache after these rows, which are equally long."""
        return self.model(self.padded(rows), cache=cache, use_cache=True, **self._no_logits).cache

    def after_system_text(self, system: str, rows: Sequence[Tokens]) -> tuple[int, Any]:
        """How many tokens of these rows are computed already, and a cache of them for each row."""
        start, cache = self._computed(system) if self.has_cache else ([], None)
        if cache is None or _shared_length([start, *(row[:-2] for row in rows)]) < len(start):
            return 0, None
        cache = copy.deepcopy(cache)
        cache.reorder_cache(torch.zeros(len(rows), dtype=torch.long))
        return len(start), cache

    def _compute(self, system: str) -> tuple[Tokens, Any]:
        rows = [self.request_tokens(self.request_text(Job(b"", system, prompt))) for prompt in "ab"]
        start = rows[0][: _shared_length(rows)][:-2]  # the last tokens may merge with what follows
        return start, self.read([start], None) if start else None


class CausalScorer(_Causal):
    """Reads each request once, and then all options in one pass.

    Padding only ever follows a row, where no causal model can see it. So the requests are read together as far as the
    shortest goes, and the rest of each goes with its options.
    """

    def encode(self, job: Job) -> list[Tokens]:
        request = self.request_text(job)
        return self.options_must_fit([self.request_tokens(request + option) for option in job.options])

    def answer(self, jobs: Sequence[Job]) -> list[dict[str, Any]]:
        encoded = list(map(self.encode, jobs))
        requests = [rows[0][: _shared_length([row[:-1] for row in rows])] for rows in encoded]
        owners = [number for number, rows in enumerate(encoded) for _ in rows]
        rows = [row for options in encoded for row in options]
        done, cache = self.after_system_text(jobs[0].system, requests)
        if self.has_cache:
            together = min(map(len, requests)) - 1
            cache = self.read([request[done:together] for request in requests], cache)
            cache.reorder_cache(torch.tensor(owners))
            done = together
        logits = self.model(self.padded([row[done:-1] for row in rows]), cache=cache).logits
        starts = [len(requests[owner]) for owner in owners]
        scores = [
            _log_probability(given[start - done - 1 :], row[start:])
            for given, row, start in zip(logits, rows, starts, strict=True)
        ]
        return _choices(torch.stack(scores), jobs, list(map(len, requests)))


class Writer(_Causal):
    """Writes replies. Without sampling options, the checkpoint's own generation config applies."""

    exact_caches = (DynamicLayer,)  # padding lies after the system text, and would take up part of a sliding window

    def __init__(self, model: Any, tokenizer: Any, max_tokens: int, **sampling: float) -> None:
        super().__init__(model, tokenizer)
        stated = model.generation_config
        ends = stated.eos_token_id if isinstance(stated.eos_token_id, list) else [stated.eos_token_id]
        self._ends = [token for token in (*ends, tokenizer.eos_token_id) if token is not None]
        self._max_tokens = max_tokens
        self._options: dict[str, Any] = {"num_beams": 1, "top_k": stated.top_k or 0}  # transformers would add 50
        if sampling:
            self._options |= (
                {"do_sample": False} if sampling.get("temperature") == 0 else {"do_sample": True, **sampling}
            )

    def encode(self, job: Job) -> Tokens:
        tokens = self.request_tokens(self.request_text(job, may_think=True))
        self.must_fit(len(tokens))
        self.must_fit(len(tokens) + self._max_tokens, "A request and its reply may take", " Lower --max-tokens.")
        return tokens

    def answer(self, jobs: Sequence[Job]) -> list[dict[str, Any]]:
        rows = list(map(self.encode, jobs))
        done, cache = self.after_system_text(jobs[0].system, rows)
        width, filler = max(map(len, rows)), next(iter(self._ends), 0)
        written = self.model.generate(
            self.padded([row[:done] + [filler] * (width - len(row)) + row[done:] for row in rows]),
            attention_mask=self.padded(
                [[1] * done + [0] * (width - len(row)) + [1] * (len(row) - done) for row in rows]
            ),
            stopping_criteria=[
                lambda *_, **__: torch.tensor([job.cancelled for job in jobs], device=self.model.device)
            ],
            max_new_tokens=self._max_tokens,
            eos_token_id=self._ends or None,
            pad_token_id=filler,
            **({"cache": cache, "use_cache": True, "cache_implementation": None} if cache else {}),
            **self._options,
        )
        return [self._reply(len(row), tokens) for row, tokens in zip(rows, written[:, width:].tolist(), strict=True)]

    def _reply(self, read: int, tokens: Tokens) -> dict[str, Any]:
        """Special tokens stay, since they tell reasoning from the answer."""
        end = next((place for place, token in enumerate(tokens) if token in self._ends), len(tokens))
        return {
            "text": self.tokenizer.decode(tokens[:end]),
            "stop": "ok" if end < len(tokens) else "length",
            "usage": {"input_tokens": read, "output_tokens": min(end + 1, len(tokens))},
        }
