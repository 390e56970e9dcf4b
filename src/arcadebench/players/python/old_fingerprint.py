"""The fingerprint under which format 2's release stored a Python player's runs, so that those still resume."""

import dis
import inspect
from functools import cached_property
from itertools import pairwise
from types import CodeType
from typing import Any

from arcadebench.players.python.fingerprint import Fingerprint, Named, codes


class OldFingerprint(Fingerprint):
    """No dict or list counted, and every attribute did that playing does not reassign."""

    def arguments(self, values: Named) -> list[object]:
        return self.named(values)

    def counted(self, kind: type, attributes: dict[str, Any], methods: list[Any]) -> dict[str, Any]:
        played = filter(None, (getattr(inspect.unwrap(method), "__code__", None) for method in methods))
        reassigned = {name for code in played for name in _stored_attributes(code)}
        return {
            name: value
            for name, value in attributes.items()
            if name not in reassigned and not isinstance(getattr(kind, name, None), cached_property)
        }


def _stored_attributes(method: CodeType) -> set[str]:
    """Those that a method assigns, but for ones that plainly belong to another object."""
    own = (*method.co_varnames[:1], "__class__")
    names = set()
    for code in codes(method):
        for before, step in pairwise(step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"):
            holder = (
                before.argval[-1] if "FAST" in before.opname and isinstance(before.argval, tuple) else before.argval
            )
            is_named = any(kind in before.opname for kind in ("LOAD_FAST", "LOAD_DEREF", "LOAD_ATTR"))
            if step.opname == "STORE_ATTR" and (holder in own or not is_named):
                names.add(step.argval)
    return names
