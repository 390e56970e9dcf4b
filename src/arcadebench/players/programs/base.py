"""What the subscription CLIs share: one fresh, isolated process for each request."""

import asyncio
import base64
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arcadebench.contract.player import Failure, Fatal, Player, Ready, Traits, Transient
from arcadebench.errors import BadInput, Refused
from arcadebench.options import Named
from arcadebench.players.http.parsing import objects
from arcadebench.players.pricing.prices import IMAGE_TOKENS, Prices
from arcadebench.players.programs import supervisor
from arcadebench.util.files import MB
from arcadebench.util.text import excerpt, redact

MAX_OUTPUT_BYTES = 32 * MB
MOST_OUTPUT_TOKENS = 128_000  # in one reply. Claude Code lowers a higher limit without a word
_INQUIRY_WITHIN_S = 60
_MODEL_NAME = re.compile(r"\w[\w.:/@\[\]-]*", re.ASCII)  # neither a flag nor anything that cmd.exe would obey
# What it takes to start, to find a login and to reach the network. No key is among them.
_PASSED_ON = re.compile(
    r"PATH|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|TE?MP|USERPROFILE|USERNAME|HOMEDRIVE|HOMEPATH"
    r"|(LOCAL)?APPDATA|PROGRAMDATA|PROGRAMFILES",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Output:
    status: int
    stdout: str
    stderr: str

    def events(self) -> list[dict[str, Any]]:
        """Its lines of JSON. Wrappers and updaters print other lines among them."""
        found = []
        for line in self.stdout.split("\n"):
            with suppress(ValueError, RecursionError):
                found.append(json.loads(line))
        return objects(found)


class Program(Player):
    price_list: str

    def __init__(self, named: Named, *, name: str, package: str) -> None:
        kind, model, options, call = named
        if not _MODEL_NAME.fullmatch(model):
            raise BadInput(f"'{excerpt(model, 80)}' is not the name of a model that {name} could run.")
        self.traits = Traits(
            spec=f"{kind}:{model}",
            route="CLI",
            evidence="version",
            adapted=call == "choose",
            pricing=Prices(f"{kind}:{model}", options.prices, model, self.price_list),
            paid=True,
            max_tokens=options.max_tokens or MOST_OUTPUT_TOKENS,
            image_tokens=IMAGE_TOKENS[self.price_list],
        )
        path = shutil.which(name)
        if path is None and not options.estimating:
            raise BadInput(f"{name} is not on PATH. Install it with `npm install -g {package}`, and log in.")
        self.model = model
        self.options = options
        self.name = name
        self.environment = {variable: value for variable, value in os.environ.items() if _PASSED_ON.fullmatch(variable)}
        self._path = str(Path(path or name).absolute())
        self._running: dict[asyncio.Task[Output], asyncio.StreamWriter] = {}

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        if self.options.max_cost is None and (login := await self.billed_login()):
            raise Refused(
                f"{self.name} is not logged in with a subscription ({excerpt(login, 200)}), so each request may be "
                "billed. Log in with your subscription, or give --max-cost to pay up to that much."
            )
        return Ready()

    async def billed_login(self) -> str | None:
        """What the program says of its login, unless that is a subscription or there is none."""
        raise NotImplementedError

    async def inquire(self, *arguments: str) -> Output:
        """Asks the program about itself, which reaches no model."""
        try:
            return await asyncio.wait_for(self.run(list(arguments)), _INQUIRY_WITHIN_S)
        except (TimeoutError, Failure) as error:
            raise Refused(f"`{self.name} {' '.join(arguments)}` failed ({str(error) or 'no answer'}).") from None

    @staticmethod
    def folder_variable(variable: str) -> str | None:
        """Absolute, since the program starts in another folder."""
        folder = os.environ.get(variable)
        return str(Path(folder).absolute()) if folder else None

    async def run(
        self, arguments: list[str], given: str = "", files: Mapping[str, str | bytes] | None = None
    ) -> Output:
        """`given` is its input. `files` lie beside its empty working folder, at ../NAME."""
        pipe = asyncio.subprocess.PIPE
        command = [sys.executable, "-I", "-S", supervisor.__file__]
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=pipe, env=self.environment, start_new_session=True
            )
        except OSError as error:
            raise Transient(f"Cannot start {self.name} ({error})") from None
        assert process.stdin
        contents = {name: _base64(content) for name, content in {"input": given, **(files or {})}.items()}
        job = {"command": [self._path, *arguments], "files": contents}
        process.stdin.write(json.dumps(job).encode() + b"\n")
        # The task outlasts a cancelled call, so that `close` can wait until the program is gone.
        collecting = asyncio.create_task(_collect(process))
        self._running[collecting] = process.stdin
        collecting.add_done_callback(self._running.pop)
        try:
            return await asyncio.shield(collecting)
        finally:
            process.stdin.close()

    async def close(self) -> None:
        for lifeline in self._running.values():
            lifeline.close()
        await asyncio.gather(*self._running, return_exceptions=True)

    def no_result(self, output: Output) -> Failure:
        complaint = output.stderr.strip() or output.stdout.strip()
        said = f"{self.name} ended with status {output.status} and no result: {excerpt(complaint[-400:], 400)}"
        if output.status == supervisor.CANNOT_START or re.search(
            r"unknown option|unexpected arg|loading config", complaint
        ):
            return Fatal(
                f"{said}. Check that it runs, and that its version is one that docs/reference/models.md names."
            )
        return Transient(said)

    def tool_failure(self, what: str, tools: object) -> Fatal:
        return Fatal(
            f"{self.name} {what} a tool although all are switched off ({excerpt(str(tools), 100)}), "
            "so its reply is not played."
        )


def _base64(content: str | bytes) -> str:
    return base64.b64encode(content.encode(errors="replace") if isinstance(content, str) else content).decode()


async def _collect(process: asyncio.subprocess.Process) -> Output:
    async def drain(stream: asyncio.StreamReader | None) -> str:
        assert stream and process.stdin
        kept = bytearray()
        while piece := await stream.read(MB):
            if len(kept) <= MAX_OUTPUT_BYTES:
                kept += piece
            else:
                process.stdin.close()
        if len(kept) > MAX_OUTPUT_BYTES:
            return f"(it printed more than the limit of {MAX_OUTPUT_BYTES // MB} MB)"
        return redact(kept.decode(errors="replace"))

    stdout, stderr = await asyncio.gather(drain(process.stdout), drain(process.stderr))
    return Output(await process.wait(), stdout, stderr)
