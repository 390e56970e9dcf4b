"""`arcadebench.records`, as plug-ins for the first contract import it."""

from collections.abc import Iterable

from arcadebench.contract import records
from arcadebench.contract.records import *


def total_cost(results: Iterable[records.Result]) -> float | None:  # type: ignore[no-redef]
    return records.total_cost(list(results)).usd
