"""Steps a second of one environment, with random actions and resets included, beside two well-known ones.

Those two are installed into a scratch environment, which is kept for the next run. Each is timed in its own process.
"""

import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import Figure, best_seconds

SCRATCH = Path(tempfile.gettempdir()) / "arcadebench-environments"
PEERS = ("gymnasium[box2d]==1.4.0", "jumanji==1.1.2", "jax==0.10.2", "dm-tree")  # Jumanji needs dm-tree, undeclared
STEPS = 20_000
CAR_STEPS = 500


def measure() -> Iterator[Figure]:
    peers = _install_peers()
    car, jumanji, scanned = (_rate(peers, name) for name in ("CarRacing-v3", "jumanji", "jumanji-scan"))
    snake, mouse = (_rate(sys.executable, f"arcadebench.gym:arcadebench/{game}-v0") for game in ("Snake", "MicroMouse"))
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


def _install_peers() -> Path:
    python = SCRATCH / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(SCRATCH, with_pip=True)
    _output(python, "-m", "pip", "install", "--quiet", *PEERS)
    return python


def _rate(python: Path | str, name: str) -> float:
    return float(_output(python, "-m", "benchmarks.environments", name).split()[-1])


def _output(*command: Path | str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def _gymnasium_rate(name: str) -> float:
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


def _jumanji_rate(scan: bool) -> float:
    """Compiling happens in the first of the repeats, and only the quickest counts."""
    import jax
    import jumanji
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(jumanji.make("Snake-v1"))
    start, _ = jax.jit(env.reset)(jax.random.PRNGKey(0))
    actions = jax.random.randint(jax.random.PRNGKey(1), (STEPS,), 0, 4)
    step, whole = jax.jit(env.step), jax.jit(lambda: jax.lax.scan(env.step, start, actions))
    each = list(actions)

    def play() -> object:
        state = start
        for action in each:
            state, _ = step(state, action)
        return state

    return STEPS / best_seconds(lambda: jax.block_until_ready(whole() if scan else play()))


if __name__ == "__main__":
    timed = sys.argv[1]
    print(_jumanji_rate(scan=timed.endswith("scan")) if timed.startswith("jumanji") else _gymnasium_rate(timed))
