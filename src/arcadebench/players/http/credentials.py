"""Keys from the environment, the services that are known by their address, and which key may go where."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from arcadebench.errors import BadInput
from arcadebench.options import RunOptions
from arcadebench.players.http.address import Address, parse_address
from arcadebench.util.text import keep_secret


@dataclass(frozen=True)
class Service:
    url: str
    key_variables: tuple[str, ...]
    price_list: str | None  # its id in genai-prices
    url_variable: str | None = None  # with which its own SDK is pointed elsewhere
    reports_cost: bool = False


OPENAI = Service("https://api.openai.com/v1", ("OPENAI_API_KEY",), "openai", "OPENAI_BASE_URL")
ANTHROPIC = Service("https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "anthropic", "ANTHROPIC_BASE_URL")
GOOGLE = Service(
    "https://generativelanguage.googleapis.com",
    ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "google",
    "GOOGLE_GEMINI_BASE_URL",
)
OPENROUTER = Service("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), "openrouter", reports_cost=True)
TYPESAFE = Service("https://api.typesafe.ai", ("TYPESAFE_API_KEY",), "typesafe", "TYPESAFE_BASE_URL")
OPPER = Service("https://api.opper.ai/v3/compat", ("OPPER_API_KEY",), None, reports_cost=True)
SERVICES = (OPENAI, ANTHROPIC, GOOGLE, OPENROUTER, TYPESAFE, OPPER)
_OUR_HEADERS = re.compile(
    r"host|connection|upgrade|expect|content-(length|type|encoding)|transfer-encoding|arcadebench-.*"
)


@dataclass(frozen=True)
class Access:
    base: Address
    service: Service | None  # None for the user's own address
    key: str | None = field(repr=False)
    key_hint: str  # what to check when the key is rejected

    def takes_cache_breakpoint(self, model: str) -> bool:
        """OpenAI's models do from GPT-5.6 on. Older ones refuse it, and so may an unknown server."""
        version = re.match(r"(?:ft:|~?openai/)?gpt-(\d)(?:\.(\d\d?))?\b", model)
        is_known = self.service is not None and self.service.price_list in ("openai", "openrouter")
        return bool(is_known and version and (int(version[1]), int(version[2] or 0)) >= (5, 6))


def find_access(kind: str, usual: Service | None, options: RunOptions) -> Access:
    """A service's key goes only to that service, or where its own URL variable says. Any other has to be named."""
    url = options.base_url if options.base_url is not None else _usual_url(usual) if usual else None
    if url is None:
        raise BadInput(f"{kind}: needs the server's address, such as --base-url http://localhost:8000/v1.")
    base = parse_address(url)
    service = next((service for service in SERVICES if _origin(service.url) == _origin(base.url)), None)
    if options.api_key_env is not None:
        return Access(base, service, named_key(options), options.api_key_env)
    owner = service or (usual if options.base_url is None else None)
    if owner is None:
        return Access(base, None, None, "--api-key-env, which names the variable whose key goes to this address")
    variable = next(filter(optional_key, owner.key_variables), owner.key_variables[0])
    return Access(
        base,
        service,
        required_key(variable) if service and not options.estimating else optional_key(variable),
        variable,
    )


def _usual_url(service: Service) -> str:
    return os.environ.get(service.url_variable or "", "").strip() or service.url


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or 443


def optional_key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    keep_secret(key)
    keep_secret(key.rpartition(" ")[2])  # a header's value may start with its scheme
    keep_secret(key.replace("/", "\\/"))  # as some servers echo it in JSON
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{variable} holds a line break or another character that no key has. Set it again.")
    return key or None


def required_key(variable: str) -> str:
    key = optional_key(variable)
    if key is None:
        raise BadInput(f"{variable} is not set. Put the key in that environment variable.")
    return key


def named_key(options: RunOptions) -> str | None:
    return _named_secret("--api-key-env", options.api_key_env or "", options)


def named_headers(options: RunOptions) -> dict[str, str]:
    """By their names in lower case. No message repeats what was typed, which may be the secret itself."""
    headers: dict[str, str] = {}
    for given in options.header or ():
        name, _, variable = (part.strip() for part in given.partition("="))
        if not (variable and re.fullmatch(r"[\w.-]{1,100}", name, re.ASCII)):
            raise BadInput("--header takes a header's name and an environment variable's, like api-key=AZURE_KEY.")
        if _OUR_HEADERS.fullmatch(name.lower()) or name.lower() in headers:
            raise BadInput(f"--header cannot set {name}, which is set already.")
        headers[name.lower()] = _named_secret("--header", variable, options) or ""
    return headers


def _named_secret(option: str, variable: str, options: RunOptions) -> str | None:
    """People also paste the key itself, which must not be repeated."""
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) and variable not in os.environ:
        raise BadInput(f"{option} takes the name of an environment variable that is set, not the key itself.")
    return None if options.estimating else required_key(variable)
