"""The child process of an `hf:` player. It loads the model once, and answers until its input ends."""

import sys

import msgspec

from arcadebench.players.child.pipes import Pipes
from arcadebench.players.hf.batching import Batcher

if __name__ == "__main__":
    pipes = Pipes()
    try:  # only now, so that nothing that an import prints gets into the conversation
        from arcadebench.players.hf.checkpoint import Checkpoint
        from arcadebench.players.hf.loading import Setup, load, method_for

        checkpoint, setup = msgspec.json.decode(sys.argv[1], type=tuple[Checkpoint, Setup])
        method = method_for(checkpoint, setup, *load(checkpoint))
    except Exception as error:
        pipes.fail(error)
    batcher = Batcher(method, pipes.answer)
    pipes.ready(batcher.take, method.hardware())
    while True:
        batcher.answer_next()
