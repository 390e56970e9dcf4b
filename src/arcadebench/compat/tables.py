"""`arcadebench.tables`, as plug-ins for the first contract import it."""

from typing import Any

from arcadebench.contract import tables
from arcadebench.contract.tables import *


class Column(tables.Column):  # type: ignore[no-redef]
    def __init__(self, *values: Any, **named: Any) -> None:
        """`approximate` had no place among the positional arguments."""
        named |= zip(("lower_is_better", "reported"), values[6:], strict=False)
        super().__init__(*values[:6], **named)
