"""Loads a checkpoint whole or not at all, never runs code that comes with it, and picks its method."""

import os
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig

from arcadebench.errors import BadInput
from arcadebench.players.hf.host import Method
from arcadebench.players.hf.methods import CausalScorer, Classifier, Seq2SeqScorer, Writer
from arcadebench.util.text import count


def load(source: str, revision: str, is_classifier: bool, writing: dict[str, Any] | None) -> tuple[Method, str]:
    """Gives the method, and the hardware in words. `writing` has the options for replies, if the game needs any."""
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # or transformers asks the Hub to convert older weights
    transformers.logging.set_verbosity_error()
    pinned = {"revision": revision, "trust_remote_code": False}
    stated, _ = PreTrainedConfig.get_config_dict(source, revision=revision)
    if stated.get("model_type") not in transformers.CONFIG_MAPPING:
        raise BadInput(
            f"transformers {transformers.__version__} has no model of the type {stated.get('model_type')}, and a "
            "checkpoint's own code is never run. Upgrade transformers, or serve the model and use chat:."
        )
    config = AutoConfig.from_pretrained(source, **pinned)
    tokenizer = AutoTokenizer.from_pretrained(source, **pinned)
    if writing and config.is_encoder_decoder:
        raise BadInput("A sequence-to-sequence model only scores options, and this game needs written replies.")
    if writing and not tokenizer.chat_template:
        raise BadInput("It has no chat template, which written replies need. Use a model that was tuned to chat.")
    kind = Classifier if is_classifier else Seq2SeqScorer if config.is_encoder_decoder else CausalScorer
    model = _weights(kind.auto_class, source, config, pinned)
    return Writer(model, tokenizer, **writing) if writing else kind(model, tokenizer), _hardware(model)


def _weights(auto_class: Any, source: str, config: Any, pinned: dict[str, Any]) -> Any:
    if type(config) not in auto_class._model_mapping:
        raise BadInput(f"It is a {config.architectures[0]}, which does not score or write from text alone.")
    gpu = torch.accelerator.current_accelerator(check_available=True)
    model, report = auto_class.from_pretrained(
        source,
        dtype="auto" if gpu else torch.float32,  # most CPUs are slower in half precision
        attn_implementation=None,  # a config could name a kernel to fetch from the Hub
        output_loading_info=True,
        **pinned,
    )
    if missing := sorted(report["missing_keys"]):
        raise BadInput(
            f"Its weights lack {', '.join(missing[:3])}{' and more' * (len(missing) > 3)}, which would be random."
        )
    return model.to(gpu or "cpu").eval()


def _hardware(model: Any) -> str:
    precision = str(model.dtype).removeprefix("torch.")
    if model.device.type == "cpu":
        name = torch.cpu.get_capabilities().get("cpu_name", "CPU")
        return f"{name} CPU, {count(torch.get_num_threads(), 'thread')}, {precision}"
    name = torch.cuda.get_device_name(model.device) if model.device.type == "cuda" else model.device.type
    return f"{name} GPU, {precision}"
