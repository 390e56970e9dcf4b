"""The options of `run` that concern how a model is reached."""

from dataclasses import dataclass
from pathlib import Path

from arcadebench.errors import BadInput


@dataclass(frozen=True)
class PlayerOptions:
    base_url: str | None = None
    api_key_env: str | None = None
    effort: str | None = None
    max_tokens: int | None = None
    prices: Path | None = None

    def refuse(self, player: str, *names: str) -> None:
        """An option that would not reach the model must not be recorded as if it had."""
        for name in names:
            if getattr(self, name) is not None:
                raise BadInput(f"--{name.replace('_', '-')} does not apply to {player}. Leave it out.")
