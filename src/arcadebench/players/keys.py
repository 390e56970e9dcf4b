"""Keys from the environment."""

import os
import re

from arcadebench.errors import BadInput
from arcadebench.text import keep_secret


def optional_key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    keep_secret(key)
    keep_secret(key.replace("/", "\\/"))  # as some servers echo it in JSON
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{variable} holds a line break or another character that no key has. Set it again.")
    return key or None


def required_key(variable: str) -> str:
    key = optional_key(variable)
    if key is None:
        raise BadInput(f"{variable} is not set. Put the key in that environment variable.")
    return key


def named_key(variable: str) -> str:
    """For `--api-key-env`, where people also paste the key itself, which must not be repeated."""
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) and variable not in os.environ:
        raise BadInput("--api-key-env takes the name of an environment variable that is set, not the key itself.")
    return required_key(variable)
