"""Tells Python players apart by their code and the values that they were made with."""

import dataclasses
import dis
import hashlib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from itertools import chain, repeat
from numbers import Number
from operator import itemgetter
from pathlib import PurePath
from types import CodeType
from typing import Any

from arcadebench.util.secret_names import names_a_secret

Named = Iterable[tuple[str, Any]]


def code_fingerprint(function: Callable[..., Any]) -> str | None:
    """Of the innermost function's code alone."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _hash(_essence(code)) if code else None


class Fingerprint:
    """Editing a notebook's cell makes a new player, and running the same cell again does not."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._reassigned_cells: set[int] = set()
        for _ in range(2):  # the first time finds the variables that one closure reassigns and another reads
            self.other_attributes: dict[str, str] = {}  # a hash of each plain one that does not count
            self._seen: dict[int, object] = {}  # it holds what it has seen, so that no id is used twice
            parts = self._parts(function)
        self.digest = _hash(parts) if parts[1:] or not inspect.isfunction(function) else code_fingerprint(function)

    def arguments(self, values: Named) -> list[object]:
        """A partial's arguments, or an object's attributes that count."""
        return self.named(values, contents=True)

    def counted(self, kind: type, attributes: dict[str, Any], methods: list[Any]) -> dict[str, Any]:
        """Those attributes that are code, or are named like a parameter of `__init__`."""
        makers = [kind, *(method for name in ("__init__", "__new__") for method in _definitions(kind, name))]
        given = {name.strip("_") for maker in makers for name in _parameters(maker)} | {"wrapped"}
        counted = {}
        for name, value in attributes.items():
            if re.sub(r"^_\w+?__(?=.)", "", name).strip("_") in given or (callable(value) and hasattr(kind, name)):
                counted[name] = value
            elif not callable(value) and (plain := self.named([(name, value)])):
                self.other_attributes[f"{kind.__name__}.{name}"] = _hash(plain)
        return counted

    def named(self, values: Named, contents: bool = False) -> list[object]:
        kept = ((name, value) for name, value in values if callable(value) or not names_a_secret(name))
        return [(name, plain) for name, value in kept if (plain := self._plain(value, contents)) is not None]

    def _parts(self, target: Any) -> list[object]:
        """A callable's code, and then what it holds."""
        if id(target) in self._seen:
            return [list(self._seen).index(id(target))]
        self._seen[id(target)] = target
        if isinstance(target, list) and not callable(target):
            return self.arguments(zip(repeat(""), target))
        if isinstance(target, dict) and not callable(target):
            return self.arguments(sorted(((str(self._plain(key)), target[key]) for key in target), key=itemgetter(0)))
        if isinstance(target, partial):
            given = zip(chain(_parameters(target.func), repeat("")), target.args, strict=False)
            return [self._plain(target.func), *self.arguments([*given, *sorted(target.keywords.items())])]
        if inspect.isfunction(target):
            return [_essence(target.__code__), *self.named(self._variables(target))]
        if inspect.ismethod(target):
            return self._object(target.__self__, [target.__func__])
        if inspect.isclass(target) or inspect.isbuiltin(target):
            return [target.__qualname__, self._plain(getattr(target, "__self__", None))]
        return self._object(target, _definitions(type(target), "__call__"))

    def _plain(self, value: Any, contents: bool = False) -> object:
        """None for data that stays outside the identity. With `contents`, dicts, lists and dataclasses are inside."""
        if isinstance(value, Enum):
            return type(value).__qualname__, value.name
        if value is None or isinstance(value, Number | str | bytes | PurePath | range):
            return repr(value)
        if isinstance(value, tuple):
            return self.named(zip(getattr(value, "_fields", repeat("")), value, strict=False), contents)
        if isinstance(value, frozenset) or (contents and isinstance(value, set)):
            return sorted(repr(self._apart(member)) for member in value)
        if not (callable(value) or (contents and (isinstance(value, dict | list) or dataclasses.is_dataclass(value)))):
            return None
        named = value if hasattr(value, "__qualname__") else type(value)
        return getattr(named, "__module__", None), str(named.__qualname__), self._parts(value)

    def _apart(self, member: Any) -> object:
        """A set has no order, so no member may depend on those before it."""
        seen, self._seen = self._seen, dict(self._seen)
        plain, self._seen = self._plain(member), seen
        return plain

    def _variables(self, function: Any) -> Iterator[tuple[str, Any]]:
        """Defaults, and closure variables other than those that the code reassigns, such as a counter."""
        code = function.__code__
        yield from zip(
            reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
        )
        yield from sorted((function.__kwdefaults__ or {}).items())
        steps = ((inner, step) for inner in codes(code) for step in dis.get_instructions(inner))
        stored = {
            step.argval for inner, step in steps if step.opname == "STORE_DEREF" and step.argval in inner.co_freevars
        }
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name in stored:
                self._reassigned_cells.add(id(cell))
            with suppress(ValueError):  # not yet assigned
                if id(cell) not in self._reassigned_cells:
                    yield name, cell.cell_contents
        if hasattr(function, "__wrapped__"):
            yield "", function.__wrapped__

    def _object(self, owner: Any, methods: list[Any]) -> list[object]:
        """The methods that playing can reach, and the attributes that count."""
        kind = owner if inspect.isclass(owner) else type(owner)
        used: set[str] = set()
        for method in methods:  # the list grows on the way
            if code := getattr(inspect.unwrap(method), "__code__", None):
                for name in sorted({name for inner in codes(code) for name in inner.co_names} - used):
                    used.add(name)
                    methods += _definitions(kind, name)
        slots = (name for name, member in inspect.getmembers_static(kind) if inspect.ismemberdescriptor(member))
        values = {name: inspect.getattr_static(kind, name, None) for name in used if hasattr(kind, name)}
        values |= {name: getattr(owner, name, None) for name in (*slots, *getattr(kind, "_fields", ()))}
        values |= {} if owner is kind else getattr(owner, "__dict__", {})
        # Some of the interpreter's own are addresses.
        own = {name: values[name] for name in sorted(values) if name == "__wrapped__" or not name.endswith("__")}
        counted = self.counted(kind, own, methods).items()
        return [kind.__qualname__, *self.arguments([*(("", method) for method in methods), *counted])]


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from codes(inner)


def _hash(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _essence(value: object) -> object:
    if inspect.iscode(value):
        return value.co_code, value.co_names, [_essence(constant) for constant in value.co_consts]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _parameters(function: Any) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []


def _definitions(kind: type, name: str) -> list[Any]:
    """The functions that a class and its bases define under this name, as methods or properties."""
    members = (vars(base).get(name) for base in kind.__mro__)
    held = (getattr(member, part, member) for member in members for part in ("__func__", "fget", "fset", "func"))
    return list(dict.fromkeys(filter(inspect.isfunction, held)))
