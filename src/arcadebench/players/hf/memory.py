"""A model and its tokenizer that are already in this process, as during training, which then goes on undisturbed."""

import asyncio
import hashlib
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from peft.tuners.tuners_utils import BaseTunerLayer
from transformers import PreTrainedModel

from arcadebench.errors import BadInput
from arcadebench.options import Named
from arcadebench.players.child.parent import Child
from arcadebench.players.hf.batching import Batcher
from arcadebench.players.hf.checkpoint import Checkpoint, Place, find_template, is_classifier
from arcadebench.players.hf.loading import method_for
from arcadebench.players.hf.player import CheckpointPlayer


class MemoryPlayer(CheckpointPlayer):
    def __init__(self, named: Named, given: Any) -> None:
        pair: Any = given if isinstance(given, tuple) and len(given) == 2 else (None, None)
        wrapped, reader = pair
        modules = wrapped.modules() if isinstance(wrapped, torch.nn.Module) else ()  # it may be compiled or distributed
        model = next((each for each in modules if isinstance(each, PreTrainedModel | PeftModel)), None)
        if model is None or not hasattr(reader, "save_pretrained"):
            raise BadInput("Give a model in memory with its tokenizer or processor, as the pair (model, tokenizer).")
        tokenizer = getattr(reader, "tokenizer", reader)
        self._parts = model, tokenizer, None if reader is tokenizer else lambda: reader
        tokenizer("")  # which clears the padding and truncation of the last call, or they would be saved
        super().__init__(named, _described(model, reader))
        self._child = self._here = _InThisProcess("The model")

    async def _start(self) -> str:
        model, undo = self._parts[0], self._here.undo
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
        model.eval()
        gpus = {each.device for each in model.parameters() if each.device.type != "cpu"}
        undo.enter_context(torch.random.fork_rng(gpus, device_type=next(iter(gpus)).type if gpus else "cuda"))
        undo.enter_context(torch.compiler.set_stance("force_eager"))  # or each new length would be compiled
        method = method_for(self._checkpoint, self._setup, *self._parts)
        self._here.serve(Batcher(method, self._here.from_thread))
        return method.hardware()


class _InThisProcess(Child):
    """The model answers on a thread, so that the clock keeps its own."""

    def __init__(self, who: str) -> None:
        super().__init__(who)
        self.undo = ExitStack()

    def serve(self, batcher: Batcher) -> None:
        def work() -> None:
            while not batcher.stopped:
                batcher.answer_next()

        self._batcher, self._loop, thread = batcher, asyncio.get_running_loop(), threading.Thread(target=work)
        thread.start()
        self.undo.callback(thread.join)
        self.undo.callback(batcher.stop)

    def send(self, number: int, body: bytes) -> None:
        self._batcher.take([(b"%d" % number, body)])

    def from_thread(self, number: bytes, outcome: bytes) -> None:
        self._loop.call_soon_threadsafe(self.hear, b"%s %s" % (number, outcome))

    async def stop(self) -> None:
        self.undo.close()


def _described(model: Any, reader: Any) -> Checkpoint:
    """All but the weights is saved for a moment, to be read just as a checkpoint's folder is."""
    kind = type(model.get_base_model() if isinstance(model, PeftModel) else model).__name__
    name = Path(model.config.name_or_path).name or kind
    with tempfile.TemporaryDirectory() as folder:
        reader.save_pretrained(folder)
        model.config.to_json_file(Path(folder, "config.json"))
        if model.can_generate():
            model.generation_config.to_json_file(Path(folder, "generation_config.json"))
        place = Place(folder)
        digest = hashlib.sha256(place.digest().encode())
        processor = place if hasattr(reader, "image_processor") else None
        template = find_template(place, place, processor)
    for layer in (each for each in model.modules() if isinstance(each, BaseTunerLayer)):
        digest.update(repr([layer.active_adapters, layer.disable_adapters, getattr(layer, "scaling", 0)]).encode())
    for weights in model.state_dict().values():
        if isinstance(weights, torch.Tensor):
            digest.update(weights.cpu().contiguous().flatten().view(torch.uint8).numpy())
    classifies = is_classifier(name, {"architectures": [kind], "num_labels": model.config.num_labels})
    return Checkpoint(name, digest.hexdigest(), classifies, template, place, place, processor)
