"""A model and its tokenizer given to `arcadebench.run` as they are, as from inside training."""

import threading

import pytest
import torch
import transformers

import arcadebench
from tests.hf import tiny

ONE_GAME = {"games": 1, "clock": "paused", "quiet": True}


def shares(run):
    (recording,) = run.recordings()
    return [share for step in recording["steps"][:4] for share in step["probabilities"].values()]


def test_training_with_a_callback_that_scores_the_model_has_the_same_losses(here):
    runs = []

    class Score(transformers.TrainerCallback):
        def on_save(self, args, state, control, model, processing_class, **_):
            runs.append(arcadebench.run("snake", (model, processing_class), **ONE_GAME))
            if len(runs) == 1:  # sampling draws random numbers, as dropout does
                options = {"max_tokens": 2, "temperature": 1, "games": 1, "quiet": True}
                with pytest.raises(arcadebench.ArcadeError, match="--insist"):
                    arcadebench.run("micromouse", (model, processing_class), **options)

    assert tiny.train_with_lora(here / "scored", [Score()]) == (losses := tiny.train_with_lora(here / "plain"))
    assert len(set(losses)) == 10 and len({run.path for run in runs}) == 5
    saved = arcadebench.run("snake", "hf:scored/job/checkpoint-10", **ONE_GAME)
    assert shares(runs[-1]) == pytest.approx(shares(saved), abs=1e-4) != shares(runs[0])
    assert runs[-1].identity.method == saved.identity.method


def test_the_model_itself_plays_and_is_left_as_it_was(here):
    model, tokenizer = (
        tiny.with_lora(tiny.save(here / "base", "LlamaForCausalLM")).train(),
        tiny.Plain("base").tokenizer,
    )
    model.lm_head.eval()
    model(torch.tensor([[5, 6]]), labels=torch.tensor([[5, 6]])).loss.backward()
    seen = set()
    model.lm_head.register_forward_hook(lambda *_: seen.add((model.training, torch.is_grad_enabled())))

    def state():
        weights = [(each.requires_grad, each.grad is not None and each.grad.tolist()) for each in model.parameters()]
        return [each.training for each in model.modules()], weights, torch.get_rng_state().tolist()

    before = state()
    first = arcadebench.run("snake", (model, tokenizer), **ONE_GAME)
    assert state() == before and seen == {(False, False)}
    assert not any("work" in thread.name for thread in threading.enumerate())
    assert arcadebench.run("snake", (torch.compile(model), tokenizer), **ONE_GAME).summary["reused"] == 1
    with model.disable_adapter():
        base = arcadebench.run("snake", (torch.compile(model), tokenizer), **ONE_GAME)
    assert base.path != first.path and shares(base) != shares(first)


def test_a_vision_model_drives_from_screenshots_in_real_time(here):
    plain = tiny.Plain(tiny.save(here / "model", "LlavaForConditionalGeneration"))
    processor = transformers.AutoProcessor.from_pretrained("model")
    options = {"view": "pixels", "clock": "wall", "games": 1, "max_tokens": 2, "quiet": True}
    with pytest.raises(arcadebench.ArcadeError, match="cutting the replies off"):
        arcadebench.run("micromouse", (plain.model, processor), **options, out="seen")
    assert "<s>user\n<image>" in (here / "seen" / "fed.txt").read_text()


@pytest.mark.parametrize("given", [lambda plain: plain.model, lambda plain: (plain.tokenizer, plain.model)])
def test_anything_but_the_pair_is_refused(given, here):
    with pytest.raises(arcadebench.ArcadeError, match=r"the pair \(model, tokenizer\)"):
        arcadebench.run("snake", given(tiny.Plain(tiny.save(here / "model", "LlamaForCausalLM"))))


def test_a_classifier_that_was_compiled_in_place_plays_without_compiling(here):
    plain = tiny.Plain(tiny.save(here / "model", "BertForSequenceClassification"))
    plain.model.compile(backend=lambda *_: 1 / 0)
    assert arcadebench.run("snake", (plain.model, plain.tokenizer), **ONE_GAME).identity.method == "option scores v1"
