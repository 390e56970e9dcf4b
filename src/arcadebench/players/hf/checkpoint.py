"""Finds a checkpoint in a folder or on the Hugging Face Hub, and reads its revision and its kind without loading it."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from huggingface_hub import errors, hf_hub_download

from arcadebench.errors import BadInput
from arcadebench.util.files import MB, decode, read_bounded
from arcadebench.util.text import excerpt

_CONFIG = "config.json"
_MAX_CONFIG_BYTES = 10 * MB
_WEIGHTS = re.compile(r"model.*\.safetensors|pytorch_model.*\.bin")
_ALSO_LOADED = re.compile(r".*(config|tokens|tokens_map)\.json|(tokenizer|vocab|merges|chat_template)\..*|.*\.model")
_LANGUAGE_MODEL = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_PLAYABLE = "hf: plays a classifier or reranker with one output, or a causal or sequence-to-sequence language model."


class _Config(msgspec.Struct):
    architectures: list[str] | None = None
    id2label: dict[str, Any] | None = None
    num_labels: int = 2  # as transformers takes it


@dataclass(frozen=True)
class Checkpoint:
    name: str  # on the Hub, or a folder's own name, which for a trainer's `checkpoint-N` follows that of its job
    source: str  # as transformers takes it
    revision: str  # the Hub's commit, or a hash of the folder's files
    is_classifier: bool

    @property
    def version(self) -> str:
        """What its answers report. It leaves out the job, so that a run goes on after that folder is renamed."""
        return f"{Path(self.name).name if self.source != self.name else self.name}@{self.revision[:12]}"


def find_checkpoint(target: str) -> Checkpoint:
    folder = Path(os.path.expanduser(target))  # noqa: PTH111 (Path's raises on an unknown user)
    if os.path.isdir(folder):  # noqa: PTH112 (and on a name that is too long)
        return _in_folder(folder)
    if os.path.isfile(folder):  # noqa: PTH113
        raise BadInput(f"{target}: is a file. Give hf: a checkpoint's folder. For a GGUF file, serve it and use chat:.")
    name, _, revision = target.removeprefix("https://huggingface.co/").strip("/").partition("@")
    if target.startswith((".", "/", "~")):
        raise BadInput(f"{target}: there is no such folder.")
    config = _config_from_hub(name, revision or None)
    return Checkpoint(name, name, config.parent.name, _is_classifier(name, config))


def _in_folder(folder: Path) -> Checkpoint:
    files = sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))
    if (folder / "adapter_config.json").exists():
        raise BadInput(
            f"{folder}: holds an adapter. Merge it into its model with PEFT's merge_and_unload, and save that."
        )
    if not any(_WEIGHTS.fullmatch(file.name) for file in files):
        inner = "".join(f" Did you mean {found.parent}?" for found in sorted(folder.glob(f"*/{_CONFIG}"))[-1:])
        raise BadInput(f"{folder}: holds no weights, such as the model.safetensors that save_pretrained writes.{inner}")
    is_classifier, digest = _is_classifier(str(folder), folder / _CONFIG), hashlib.sha256()
    for file in files:
        if _WEIGHTS.fullmatch(file.name) or _ALSO_LOADED.fullmatch(file.name):
            with file.open("rb") as content:
                digest.update(os.fsencode(file.name) + hashlib.file_digest(content, "sha256").digest())
    whole = os.path.abspath(folder)  # noqa: PTH100 (`resolve` would name a link's target)
    name = "/".join(Path(whole).parts[-2:]) if re.fullmatch(r"checkpoint-\d+", Path(whole).name) else Path(whole).name
    return Checkpoint(name, whole, digest.hexdigest(), is_classifier)


def _config_from_hub(name: str, revision: str | None) -> Path:
    """With no network, it comes from the cache. Its folder there is named after the commit."""
    shown = excerpt(name, 100)
    try:
        return Path(hf_hub_download(name, _CONFIG, revision=revision))
    except errors.GatedRepoError:
        why = f"is gated. Ask for access at https://huggingface.co/{shown}, then log in with `hf auth login`."
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        why = "is neither a folder here nor a model on Hugging Face. For a private model, log in with `hf auth login`."
    except errors.RevisionNotFoundError:
        why = f"has no revision {excerpt(revision or '', 100)}."
    except errors.RemoteEntryNotFoundError:
        why = f"has no {_CONFIG}, so it is no transformers checkpoint. For a GGUF model, serve it and use chat:."
    except OSError as error:
        cause = excerpt(str(error.__cause__ or error))
        why = f"is not a folder here or in the cache, and Hugging Face did not give it ({cause}). Check the network."
    raise BadInput(f"{shown}: {why}")


def _is_classifier(name: str, path: Path) -> bool:
    """Or else it is a language model. Any other kind is refused."""
    config = decode(path, read_bounded(path, _MAX_CONFIG_BYTES), _Config, "a model's config")
    kind = excerpt((config.architectures or ["model of no stated architecture"])[0], 80)
    if kind.endswith(_LANGUAGE_MODEL):
        return False
    if not kind.endswith("ForSequenceClassification"):
        raise BadInput(
            f"{name}: is a {kind}. It has no head that scores a text, and a new one would be random. {_PLAYABLE}"
        )
    if (outputs := len(config.id2label) if config.id2label else config.num_labels) != 1:
        raise BadInput(
            f"{name}: is a classifier with {outputs} outputs, so it gives an option no one score. {_PLAYABLE}"
        )
    return True
