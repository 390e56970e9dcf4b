"""Steps a second of the environments and their batches, beside well-known ones. Resets are included.

Each of those is installed into a virtual environment of its own, which is kept for the next run. Everything is timed
in a process of its own, on one core where the system can pin it. Actions are random, except where a row says not.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.figure import Figure, best_seconds

SCRATCH = Path(tempfile.gettempdir()) / "arcadebench-environments"
PEERS = {
    "gymnasium": ("gymnasium[box2d]==1.4.0",),
    "jumanji": ("jumanji==1.1.2", "jax==0.10.2", "dm-tree"),  # Jumanji needs dm-tree, undeclared
    "envpool": ("envpool==1.2.5",),
    "pufferlib": ("pufferlib==2.0.2",),
}
STEPS = 20_000
CAR_STEPS = 500
BATCH = 1024
BATCH_STEPS = 1000
CAR_BATCH = 16  # it draws 96 x 96 pixels a step, so 1,024 would take minutes and be no quicker


def measure() -> Iterator[Figure]:
    yield from _singles()
    yield from _batches()


def _singles() -> Iterator[Figure]:
    car = _rate("gymnasium", "single", "CarRacing-v3")
    jumanji, scanned = (_rate("jumanji", "jumanji", loop, "single") for loop in ("python", "scan"))
    snake, mouse = (_rate(None, "single", f"arcadebench.gym:arcadebench/{game}-v0") for game in ("Snake", "MicroMouse"))
    for what, rate in (
        ("Snake-v0 (16 x 16, and a flood fill for each move)", snake),
        ("MicroMouse-v0 (numbers, 0.1 s of driving a step)", mouse),
    ):
        yield Figure(
            f"Environments: {what}",
            f"{rate:,.0f} steps/s: {rate / car:.0f} times CarRacing-v3, {rate / jumanji:.1f} times Jumanji's Snake-v1",
            "ahead of both",
            rate > max(car, jumanji),
        )
    for what, rate in (
        ("Gymnasium's CarRacing-v3 (draws 96 x 96 pixels, 0.02 s of driving a step)", car),
        ("Jumanji's Snake-v1 (12 x 12), each compiled step called from Python, as ours are", jumanji),
        ("the same with the whole loop compiled, which needs the policy in JAX too", scanned),
    ):
        yield Figure(f"Environments: {what}", f"{rate:,.0f} steps/s")


def _batches() -> Iterator[Figure]:
    stepped, scanned = (_rate("jumanji", "jumanji", loop, "vmap") for loop in ("python", "scan"))
    pooled, car = (_rate("envpool", "envpool", name) for name in ("Snake-v1", "CarRacing-v3"))
    alone, crowd = (_rate("pufferlib", "pufferlib", layout) for layout in ("alone", "crowd"))
    jumanji = max(stepped, scanned)
    for what, policy in (("random actions", "random"), ("a good player, whose long snake splits the board", "good")):
        rate = _rate(None, "batch", "Snake", policy)
        yield Figure(
            f"Batches of {BATCH:,}: SnakeBatch-v0 (16 x 16, with the reachable cells), {what}",
            f"{rate / 1e6:.1f}M steps/s: {rate / jumanji:.0f} times Jumanji, {rate / pooled:.0f} times EnvPool, "
            f"{rate / max(alone, crowd):.2f} times PufferLib at its best",
            "2M, and ahead of Jumanji and EnvPool",
            rate >= max(2e6, jumanji, pooled),
        )
    rate = _rate(None, "batch", "MicroMouse", "random")
    yield Figure(
        f"Batches of {BATCH:,}: MicroMouseBatch-v0 (12 steps of physics a step), random actions",
        f"{rate:,.0f} steps/s: {rate / car:,.0f} times EnvPool's CarRacing-v3",
        "400,000, and ahead of it",
        rate >= max(400_000, car),
    )
    for what, rate in (
        ("Jumanji's Snake-v1 with vmap (12 x 12 x 5 floats, no reachable cells), called from Python", stepped),
        ("the same with the whole loop compiled", scanned),
        ("EnvPool's Snake-v1 (Jumanji's game in C++), one thread", pooled),
        (f"EnvPool's CarRacing-v3 (96 x 96 pixels, 0.02 s of driving a step), {CAR_BATCH} at once", car),
        ("PufferLib's Snake (an 11 x 11 window, no reachable cells), each snake on a 16 x 16 board", alone),
        ("the same as it comes, with 256 snakes to a 640 x 360 board", crowd),
    ):
        yield Figure(f"Batches of {BATCH:,}: {what}", f"{rate:,.0f} steps/s")


@cache
def _install(peer: str) -> Path:
    python = SCRATCH / peer / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(SCRATCH / peer, with_pip=True)
    _output(python, "-m", "pip", "install", "--quiet", *PEERS[peer])
    return python


def _rate(peer: str | None, *timed: str) -> float:
    python = _install(peer) if peer else sys.executable
    return float(_output(python, "-m", "benchmarks.environments", *timed).split()[-1])


def _output(*command: Path | str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def _time_single(name: str) -> float:
    import gymnasium

    env = gymnasium.make(name)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(STEPS if "arcadebench" in name else CAR_STEPS)]

    def play() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return len(actions) / best_seconds(play)


def _time_batch(game: str, policy: str) -> float:
    """The policy's actions are recorded first, so that its own time does not count. The first reset does."""
    import gymnasium

    envs = gymnasium.make_vec(f"arcadebench.gym:arcadebench/{game}Batch-v0", BATCH, copy=False)
    envs.action_space.seed(0)
    seen, actions = envs.reset(seed=0)[0], []
    for _ in range(BATCH_STEPS * (2 if game == "MicroMouse" else 1)):
        actions.append(envs.action_space.sample() if policy == "random" else _good_actions(seen))
        seen = envs.step(actions[-1])[0]

    def play() -> None:
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)

    return BATCH * len(actions) / best_seconds(play)


def _good_actions(seen: dict):
    return (seen["moves"] @ (9, 1, -4)).argmin(axis=1)  # not deadly, then roomy, then near the apple


def _stepping_rate(step, actions) -> float:
    def play() -> None:
        for action in actions:
            step(action)

    return len(actions) * len(actions[0]) / best_seconds(play)


def _time_jumanji(loop: str, width: str) -> float:
    """Compiling happens in the first of the repeats, and only the quickest counts."""
    import jax
    import jumanji
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(jumanji.make("Snake-v1"))
    reset, step, key, shape = env.reset, env.step, jax.random.PRNGKey(0), (STEPS,)
    if width == "vmap":
        reset, step, key, shape = jax.vmap(reset), jax.vmap(step), jax.random.split(key, BATCH), (100, BATCH)
    start, _ = jax.jit(reset)(key)
    actions = jax.random.randint(jax.random.PRNGKey(1), shape, 0, 4)
    one, whole = jax.jit(step), jax.jit(lambda: jax.lax.scan(step, start, actions))
    each = list(actions)

    def play() -> object:
        state = start
        for action in each:
            state, _ = one(state, action)
        return state

    return actions.size / best_seconds(lambda: jax.block_until_ready(whole() if loop == "scan" else play()))


def _time_envpool(name: str) -> float:
    import envpool
    import numpy as np

    count = BATCH if name == "Snake-v1" else CAR_BATCH
    envs = envpool.make_gymnasium(name, num_envs=count, num_threads=1, seed=0)
    envs.reset()
    envs.action_space.seed(0)
    return _stepping_rate(envs.step, np.array([[envs.action_space.sample() for _ in range(count)] for _ in range(50)]))


def _time_pufferlib(layout: str) -> float:
    import numpy as np

    # In this release `pufferlib.ocean` imports a game that was left out, so Snake is loaded without running that file.
    sys.modules["pufferlib.ocean"] = importlib.util.module_from_spec(importlib.util.find_spec("pufferlib.ocean"))
    # Its C function `step` has the name of one in glibc, which would be called in its place, and nothing would move.
    sys.setdlopenflags(sys.getdlopenflags() | getattr(os, "RTLD_DEEPBIND", 0))
    from pufferlib.ocean.snake.snake import Snake

    # A board's width and height include a border as wide as a snake's sight, which is 5.
    sizes = (26, 26, 1, 1) if layout == "alone" else (640, 360, 256, 4096)
    envs = Snake(*([size] * (BATCH // sizes[2]) for size in sizes), leave_corpse_on_death=layout == "crowd")
    first = envs.reset()[0].copy()
    rate = _stepping_rate(envs.step, np.random.default_rng(0).integers(0, 4, (BATCH_STEPS, BATCH)))
    assert (envs.observations != first).any(), "PufferLib's snakes did not move"
    return rate


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(globals()[f"_time_{sys.argv[1]}"](*sys.argv[2:]))
