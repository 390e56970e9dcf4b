"""Loads a checkpoint whole or not at all, never runs code that comes with it, and picks its method."""

import os
from collections.abc import Callable
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoImageProcessor, AutoTokenizer, PreTrainedConfig

from arcadebench.errors import BadInput
from arcadebench.players.hf.causal import CausalScorer, Writer
from arcadebench.players.hf.checkpoint import Checkpoint, Place
from arcadebench.players.hf.methods import Classifier, Method, Seq2SeqScorer

Setup = tuple[str, dict[str, Any]]  # the game's call, and the options for what the model writes


def method_for(checkpoint: Checkpoint, setup: Setup, model: Any, tokenizer: Any, processor: Any) -> Method:
    """`processor` is a function that gives it, since only pictures need it."""
    (call, writing), parts = setup, (model, tokenizer, checkpoint.template, processor)
    if call == "choose" and (checkpoint.is_classifier or model.config.is_encoder_decoder):
        return (Classifier if checkpoint.is_classifier else Seq2SeqScorer)(*parts)
    if call == "reply" and model.config.is_encoder_decoder:
        raise BadInput("A sequence-to-sequence model only scores options, and this game needs written replies.")
    if call == "reply" and not checkpoint.template.text:
        raise BadInput("It has no chat template, which written replies need. Use a model that was tuned to chat.")
    return (Writer if call == "reply" else CausalScorer)(*parts, **writing)


def load(checkpoint: Checkpoint) -> tuple[Any, Any, Callable[[], Any] | None]:
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # or transformers asks the Hub to convert older weights
    transformers.logging.set_verbosity_error()
    stated, _ = _from(checkpoint.model, PreTrainedConfig.get_config_dict)
    if stated.get("model_type") not in transformers.CONFIG_MAPPING:
        raise BadInput(
            f"transformers {transformers.__version__} has no model of the type {stated.get('model_type')}, and a "
            "checkpoint's own code is never run. Upgrade transformers, or serve the model and use chat:."
        )
    config = _from(checkpoint.model, AutoConfig.from_pretrained)
    tokenizer = _from(checkpoint.tokenizer, AutoTokenizer.from_pretrained, config=config, mistral_format=False)
    place = checkpoint.processor
    return _weights(checkpoint, config), tokenizer, (lambda: _processor(place, config, tokenizer)) if place else None


def _from(place: Place, loader: Callable[..., Any], **options: Any) -> Any:
    return loader(place.source, revision=place.commit, trust_remote_code=False, **options)


def _weights(checkpoint: Checkpoint, config: Any) -> Any:
    adapter, adapted = checkpoint.adapter, {}
    if adapter:
        import peft

        adapted = peft.load_peft_weights(adapter.source, "cpu", revision=adapter.commit)
    gpu = torch.accelerator.current_accelerator(check_available=True)
    model, report = _from(
        checkpoint.model,
        _auto_class(checkpoint, config, adapted).from_pretrained,
        dtype="auto" if gpu else torch.float32,  # most CPUs are slower in half precision
        attn_implementation=None,  # a config could name a kernel to fetch from the Hub
        output_loading_info=True,
        **({"num_labels": 1} if adapter and checkpoint.is_classifier else {}),
    )
    if any("_orig_mod." in name for name in report["unexpected_keys"]):
        raise BadInput("Its weights were saved from a compiled model, with _orig_mod. in each name. Save the original.")
    if missing := sorted(name for name in report["missing_keys"] if f"base_model.model.{name}" not in adapted):
        raise BadInput(
            f"Its weights lack {', '.join(missing[:3])}{' and more' * (len(missing) > 3)}, which would be random."
        )
    if adapter:
        name = next(name for name, module in model.named_modules() if module is model.get_input_embeddings())
        for key in adapted.keys() & {f"base_model.model.{name}{layer}.weight" for layer in ("", ".base_layer")}:
            model.resize_token_embeddings(len(adapted[key]), mean_resizing=False)  # it may have added tokens
        model = peft.PeftModel.from_pretrained(
            model, adapter.source, revision=adapter.commit, torch_device="cpu", strict_adapter_check="error"
        )
    return model.to(gpu or "cpu").eval()


def _auto_class(checkpoint: Checkpoint, config: Any, adapted: dict[str, Any]) -> Any:
    """A model that sees is loaded whole, unless it was saved or adapted as its language model alone."""
    saved_as = (config.architectures or [""])[0]
    is_text_only = saved_as.endswith("ForCausalLM") or any("model.model.layers." in name for name in adapted)
    if checkpoint.is_classifier:
        return transformers.AutoModelForSequenceClassification
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not is_text_only:
        return transformers.AutoModelForImageTextToText
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForCausalLM
    raise BadInput(f"It is a {saved_as}, which does not score or write from text or pictures.")


def _processor(place: Place, config: Any, tokenizer: Any) -> Any:
    """Without its part for video, which needs torchvision. Pillow resizes, so that torchvision changes no pixel."""
    named = place.json("processor_config.json").get("processor_class")
    whole = getattr(transformers, named) if named else transformers.PROCESSOR_MAPPING[type(config)]
    parts = [part for part in whole.get_attributes() if part != "video_processor"]
    kind: Any = type(whole.__name__, (whole,), {"get_attributes": classmethod(lambda _: parts)})
    pictures = _from(place, AutoImageProcessor.from_pretrained, backend="pil")
    return _from(place, kind.from_pretrained, tokenizer=tokenizer, image_processor=pictures)
