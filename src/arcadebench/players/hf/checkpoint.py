"""Finds a checkpoint's parts in folders or on the Hugging Face Hub, and tells what it is without loading it."""

import hashlib
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
from msgspec import Struct

from arcadebench.errors import BadInput
from arcadebench.players.hf.template import Template, read_template
from arcadebench.util.files import MB, decode, read_bounded
from arcadebench.util.text import excerpt, natural

_CONFIG, _ADAPTER = "config.json", "adapter_config.json"
_TOKENIZER = "tokenizer_config.json", "tokenizer.json", "vocab.json", "vocab.txt", "tokenizer.model", "spiece.model"
_PROCESSOR = "preprocessor_config.json", "processor_config.json"
_WEIGHTS = r"model.*\.safetensors|pytorch_model.*\.bin|adapter_model\.(safetensors|bin)"
_ALSO_LOADED = r".*(config|tokens|tokens_map)\.json|(tokenizer|vocab|merges|chat_template)\..*|.*\.model"
_RIVAL_WEIGHTS = "model.safetensors", "model-*-of-*.safetensors", "adapter_model.*"
_LANGUAGE_MODEL = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_PLAYABLE = "hf: plays a classifier or reranker with one output, or a causal or sequence-to-sequence language model."


class Place(Struct, frozen=True):
    """A folder, or a model on the Hub at a commit."""

    source: str
    commit: str | None = None

    def file(self, name: str) -> Path | None:
        if not self.commit:
            return path if (path := Path(self.source, name)).is_file() else None
        asked = {"repo_id": self.source, "filename": name, "revision": self.commit}
        with suppress(errors.EntryNotFoundError):  # the cache also knows what is missing, and then gives no text
            found = try_to_load_from_cache(**asked) or hf_hub_download(**asked)
            return Path(found) if isinstance(found, str) else None
        return None

    def json(self, name: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        path = self.file(name)
        return decode(path, read_bounded(path, 200 * MB), dict[str, Any], "a checkpoint's settings") if path else {}

    def digest(self, names: str = f"{_WEIGHTS}|{_ALSO_LOADED}") -> str:
        if self.commit:
            return self.commit
        digest = hashlib.sha256()
        for file in sorted(Path(self.source).iterdir()):
            if file.is_file() and re.fullmatch(rf"(?!\.)({names})", file.name):
                digest.update(os.fsencode(file.name) + _hashed(file, file.stat().st_mtime_ns, file.stat().st_ctime_ns))
        return digest.hexdigest()


@cache
def _hashed(file: Path, *state: int) -> bytes:
    """Once while the file stays as it is, since all of a job's adapters have one large base."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


class Checkpoint(Struct, frozen=True):
    name: str  # on the Hub, or a folder's own name, which for a trainer's `checkpoint-N` follows that of its job
    revision: str  # the Hub's commit, or a hash of all that is loaded
    is_classifier: bool
    template: Template
    model: Place
    tokenizer: Place
    processor: Place | None  # of pictures
    adapter: Place | None = None

    @property
    def version(self) -> str:
        """What its answers report. It leaves out the job, so that a run goes on after that folder is renamed."""
        return f"{self.name if (self.adapter or self.model).commit else Path(self.name).name}@{self.revision[:12]}"


def find_checkpoint(target: str) -> Checkpoint:
    own = model = _find(target)
    if adapter := own.json(_ADAPTER):
        base = "@".join(filter(None, (adapter.get("base_model_name_or_path"), adapter.get("revision"))))
        try:
            model = _find(base or "(none)")
        except BadInput as error:
            raise BadInput(f"{target}: is an adapter, and its {_ADAPTER} names this base model: {error}") from None
    folder = Path(own.source)
    places = [own, model] if own.commit else [own, Place(str(folder.parent)), model]
    tokenizer = next((each for each in places if any(map(each.file, _TOKENIZER))), None)
    if not tokenizer:
        raise BadInput(f"{target}: has no tokenizer, nor has the folder above it. Save one with save_pretrained.")
    config = model.json(_CONFIG)
    pictured = (
        each for each in (own, tokenizer, model) if "vision_config" in config and any(map(each.file, _PROCESSOR))
    )
    processor = next(pictured, None)
    digests = [own.digest(), *([model.digest()] if adapter else [])]
    if tokenizer not in (own, model):  # of the folder above, only these count: training may yet save a model there
        digests.append(tokenizer.digest(rf"(?!(adapter_|generation_)?config\.json)({_ALSO_LOADED})"))
    name = "/".join(folder.parts[-2:]) if re.fullmatch(r"checkpoint-\d+", folder.name) else folder.name
    return Checkpoint(
        name=own.source if own.commit else name,
        revision=hashlib.sha256(" ".join(digests).encode()).hexdigest() if digests[1:] else digests[0],
        is_classifier=adapter.get("task_type") == "SEQ_CLS" or is_classifier(target, config),
        template=find_template(model, tokenizer, processor),
        model=model,
        tokenizer=tokenizer,
        processor=processor,
        adapter=own if adapter else None,
    )


def find_template(model: Place, tokenizer: Place, processor: Place | None) -> Template:
    settings, file = tokenizer.json("tokenizer_config.json"), tokenizer.file("chat_template.jinja")
    text = file.read_text("utf-8") if file else settings.get("chat_template")
    if isinstance(text, list):  # several, by name
        text = next((each["template"] for each in text if each["name"] == "default"), None)
    if not (text := text or (processor and processor.json("chat_template.json").get("chat_template"))):
        return Template()
    added = {token["id"]: token["content"] for token in tokenizer.json("tokenizer.json").get("added_tokens", ())}
    numbers = (model.json("generation_config.json") or model.json(_CONFIG)).get("eos_token_id")
    own_end = settings.get("eos_token")
    ends = [added.get(number) for number in (numbers if isinstance(numbers, list) else [numbers])]
    ends.append(own_end["content"] if isinstance(own_end, dict) else own_end)
    return read_template(text, bool(processor), list(filter(None, ends)), added.values())


def is_classifier(name: str, config: dict[str, Any]) -> bool:
    """Or else it is a language model. Any other kind is refused."""
    kind = excerpt(str((config.get("architectures") or ["model of no stated architecture"])[0]), 80)
    if kind.endswith(_LANGUAGE_MODEL):
        return False
    if not kind.endswith("ForSequenceClassification"):
        why = f"is a {kind}. It has no head that scores a text, and a new one would be random."
    elif (outputs := len(config.get("id2label") or ()) or config.get("num_labels", 2)) != 1:
        why = f"is a classifier with {outputs} outputs, so it gives an option no one score."
    else:
        return True
    raise BadInput(f"{name}: {why} {_PLAYABLE}")


def _find(target: str) -> Place:
    folder = Path(os.path.expanduser(target))  # noqa: PTH111 (Path's raises on an unknown user)
    if os.path.isdir(folder):  # noqa: PTH112 (and on a name that is too long)
        return _in_folder(folder)
    if os.path.isfile(folder):  # noqa: PTH113
        raise BadInput(f"{target}: is a file. Give hf: a checkpoint's folder. For a GGUF file, serve it and use chat:.")
    if target.startswith((".", "/", "~")):
        raise BadInput(f"{target}: there is no such folder.")
    name, _, revision = target.removeprefix("https://huggingface.co/").strip("/").partition("@")
    return _on_hub(name, revision or None)


def _in_folder(folder: Path) -> Place:
    if not any(re.fullmatch(_WEIGHTS, file.name) for file in folder.iterdir()):
        found = sorted(folder.glob(f"*/*{_CONFIG}"), key=natural)
        inner = "".join(f" Did you mean {each.parent}?" for each in found[-1:])
        inner += f" `arcadebench run GAME hf:{folder}` plays all its checkpoints." * any(folder.glob("checkpoint-*"))
        raise BadInput(f"{folder}: holds no weights, such as the model.safetensors that save_pretrained writes.{inner}")
    rivals = [file.name for pattern in _RIVAL_WEIGHTS for file in sorted(folder.glob(pattern))[:1]]
    if rivals[1:]:
        raise BadInput(f"{folder}: holds weights of different saves: {' and '.join(rivals)}. Remove the older ones.")
    if not (folder / _ADAPTER).exists() and not (folder / _CONFIG).exists():
        raise BadInput(f"{folder / _CONFIG}: there is no such file.")
    return Place(os.path.abspath(folder))  # noqa: PTH100 (`resolve` would name a link's target)


def _on_hub(name: str, revision: str | None) -> Place:
    """With no network, it comes from the cache. Its folder there is named after the commit."""
    shown = excerpt(name, 100)
    try:
        if not isinstance(try_to_load_from_cache(name, _ADAPTER, revision=revision), str):
            with suppress(errors.RemoteEntryNotFoundError):
                return Place(name, Path(hf_hub_download(name, _CONFIG, revision=revision)).parent.name)
        return Place(name, Path(hf_hub_download(name, _ADAPTER, revision=revision)).parent.name)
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
