"""Tells by its words whether the name of a parameter, a variable or a field is that of a secret."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_OWNER = "api|access|auth|app|account|admin|bearer|client|license|master|private|refresh|session|subscription|user"
_SECRET = re.compile(
    r"(secrets?|passw(or)?ds?|pass ?(phrase|code|key)|pwd|signature|credentials?|authori[sz]ation|authentication)\b"
    r"|\b(o?auth|sig)\b"
    rf"|({_OWNER}) ?(key(s|id)?|tokens?|code|pass)\b"
    r"|(\b(key|code|pass)|token)( id| value)?$"
)
# What makes a last word such as `token` or `code` an ordinary setting.
_SETTING = re.compile(
    r"\b(max|min|per|stop|start|end|eos|bos|pad|cache|sort|lang|language|country|one|two|single|multi) ?"
    r"(key|token|code|pass)( id)?$"
)


def names_a_secret(name: str) -> bool:
    """True of api_key, accessToken and X-Amz-Signature, and not of decoder, max_tokens or author."""
    return bool(_SECRET.search(_SETTING.sub("", " ".join(_WORD.findall(name)).lower())))
