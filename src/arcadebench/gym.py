"""Importing this registers the environments, `arcadebench/Snake-v0` and the others below, with Gymnasium."""

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'The environments need Gymnasium. In the arcadebench checkout, run: pip install ".[gym]"', name=error.name
    ) from error

# By name, so that making one game's environment loads nothing of the other's.
gymnasium.register("arcadebench/Snake-v0", "arcadebench.games.snake.env:SnakeEnv")
gymnasium.register("arcadebench/MicroMouse-v0", "arcadebench.games.micromouse.env.environment:MicroMouseEnv")
gymnasium.register("arcadebench/SnakeText-v0", "arcadebench.games.snake.env:SnakeTextEnv")
gymnasium.register("arcadebench/MicroMouseText-v0", "arcadebench.games.micromouse.env.environment:MicroMouseTextEnv")

# Names of their own, because `make_vec` refuses `wrappers` for any name that has a vector entry point.
gymnasium.register("arcadebench/SnakeBatch-v0", vector_entry_point="arcadebench.games.snake.batch:SnakeBatch")
gymnasium.register(
    "arcadebench/MicroMouseBatch-v0", vector_entry_point="arcadebench.games.micromouse.env.environment:MicroMouseBatch"
)
