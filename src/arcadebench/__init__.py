"""Measure AI models by having them play Snake and Micro Mouse, and prove every score by replay."""

from typing import TYPE_CHECKING, Any

from arcadebench.errors import ArcadeError

if TYPE_CHECKING:
    from arcadebench.api import arun, asweep, current_call, load, run, sweep, verify
    from arcadebench.store.run import Run

__all__ = ["ArcadeError", "Run", "arun", "asweep", "current_call", "load", "run", "sweep", "verify"]


def __getattr__(name: str) -> Any:
    """Loads the API on first use, which keeps `--help` quick."""
    if name not in __all__:
        raise AttributeError(f"module 'arcadebench' has no attribute {name!r}")
    from arcadebench import api

    return getattr(api, name)
