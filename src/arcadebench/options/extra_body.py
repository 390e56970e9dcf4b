"""`--extra-body`: the user's own fields, checked and then merged into each request."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from arcadebench.contract.player import Fatal
from arcadebench.errors import BadInput
from arcadebench.util.secret_names import names_a_secret
from arcadebench.util.text import excerpt, flag

MAX_EXTRA_BODY_CHARS = 10_000
_MOST_DEPTH = 20
_EXAMPLE = '{"seed": 1, "chat_template_kwargs": {"enable_thinking": false}}'
_LIKE_A_KEY = re.compile(r"\b(sk-[\w-]{16}|hf_\w{30}|gsk_\w{30}|AIza[\w-]{30}|Bearer \S{8})|://[^/\s]+:[^/\s]+@")
# Paths are matched in lower case, without underscores, and without the objects that only wrap other fields.
_WRAPPERS = ("generationconfig", "extrabody", "options", "google")
_RESERVED = {
    "the model": "models?|fallbacks|preset",
    "the messages": "messages|input|contents|prompt|conversation|previousresponseid|cachedcontent|continuationtoken"
    "|chattemplate(kwargs.messages)?|documents",
    "the system text": "system(instruction|prompt|message)?|instructions",
    "the tools": "(chattemplatekwargs.)?tools|tool(choice|config)|functions|functioncall|mcpservers|plugins|container"
    "|websearchoptions|searchparameters|enablesearch",
    "how the answer is sent": "stream(options)?|background|n|candidatecount",
    "the token limit, which --max-tokens sets": "max(completion|output|new)?tokens|n(um)?predict",
}
_SET_BY_OPTION = {  # where that is more than the field of the option's own name
    "temperature": "temp(erature)?",
    "effort": r"(.*\.)?((reasoning)?effort|thinking(level|budget))|reasoning.(enabled|maxtokens)|think(ing.type)?",
}


def read_extra_body(given: Mapping[str, Any] | str, other_options: Collection[str]) -> dict[str, Any]:
    """A plain dict with sorted keys. No message repeats a value, which might be a secret."""
    try:
        text = given if isinstance(given, str) else json.dumps(dict(given) if isinstance(given, Mapping) else given)
        if len(text) > MAX_EXTRA_BODY_CHARS:
            raise BadInput(f"--extra-body has at most {MAX_EXTRA_BODY_CHARS:,} characters.")
        body = json.loads(text, object_pairs_hook=_sorted_object)
        json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, TypeError, RecursionError) as error:
        raise BadInput(f"--extra-body is not JSON ({excerpt(str(error))}). Write it like {_EXAMPLE}") from None
    if not isinstance(body, dict):
        raise BadInput(f"--extra-body is one JSON object, like {_EXAMPLE}")
    # OpenAI's SDK takes its fields in an `extra_body` and unwraps them. Only Google's server reads one itself.
    if "extra_body" in body and not (isinstance(inner := body["extra_body"], dict) and inner.keys() == {"google"}):
        raise BadInput('--extra-body holds another "extra_body", which servers ignore. Give only what is inside.')
    for path, value in _fields(body, ()):
        _check_field(path, value, other_options)
    return body


def merged(body: dict[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Objects merge, also where one says generationConfig and the other generation_config."""
    whole, spellings = dict(body), {_bare(name): name for name in body}
    for given, value in extra.items():
        name = spellings.get(_bare(given), given)
        if isinstance(whole.get(name), dict):
            if not isinstance(value, dict):
                raise Fatal(f"--extra-body would replace all of {name}, which holds other settings. Give an object.")
            value = merged(whole[name], value)
        whole[name] = value
    return whole


def dropped_fields(shared: Mapping[str, Any], own: Mapping[str, Any]) -> Iterator[str]:
    for name, value in shared.items():
        if name not in own:
            yield name
        elif isinstance(value, dict) and isinstance(own[name], dict):
            yield from (f"{name}.{inner}" for inner in dropped_fields(value, own[name]))


def sets_the_format(extra: Mapping[str, Any]) -> bool:
    """Whether it gives the reply a schema or grammar of its own, which ours would contradict."""
    names = (
        "responseformat|(text|outputconfig).format|response(json)?schema|responsemimetype|grammar|jsonschema|guided.*"
    )
    return any(re.fullmatch(f"{names}|structuredoutputs", _route(path)) for path, _ in _fields(extra, ()))


def _check_field(path: tuple[str, ...], value: Any, other_options: Collection[str]) -> None:
    shown = excerpt(".".join(path), 80)
    if len(path) > _MOST_DEPTH:
        raise BadInput(f"--extra-body is nested more than {_MOST_DEPTH} deep.")
    could_be_secret = not isinstance(value, bool)
    if (could_be_secret and names_a_secret(path[-1])) or (isinstance(value, str) and _LIKE_A_KEY.search(value)):
        raise BadInput(f"--extra-body is stored with the run, and {shown} looks like a secret. Use --api-key-env.")
    for what, names in _RESERVED.items():
        if re.fullmatch(names, _route(path)):
            raise BadInput(f"--extra-body cannot set {shown}: that would change {what}.")
    for option in other_options:
        if re.fullmatch(_SET_BY_OPTION.get(option, _bare(option)), _route(path)):
            raise BadInput(f"--extra-body sets {shown}, and so does {flag(option)}. Leave one out.")


def _fields(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    members = value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, list) else ()
    for name, member in members:
        yield (*path, str(name)), member
        yield from _fields(member, (*path, str(name)))


def _sorted_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a name is there twice")
    return dict(sorted(pairs))


def _route(path: tuple[str, ...]) -> str:
    return ".".join(name for name in map(_bare, path) if name not in _WRAPPERS)


def _bare(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.lower())
