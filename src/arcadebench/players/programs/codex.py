"""`codex:MODEL`: Codex on the user's subscription, with every tool off."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from arcadebench.contract.player import Answer, Failure, Fatal, Filtered, Prompt, RateLimited, Ready, Transient
from arcadebench.errors import BadInput, Refused
from arcadebench.options import Named
from arcadebench.players.http.errors import is_filtered, usage_limit
from arcadebench.players.http.parsing import dig, objects, text_or_none, usage_or_none
from arcadebench.players.programs.base import Output, Program
from arcadebench.util.text import excerpt

EFFORTS = ("low", "medium", "high", "xhigh", "max")  # it takes "ultra" too, but sends another
_NOT_BILLED = re.compile(r"^(Not logged in|Logged in using (ChatGPT|(personal )?access token))", re.MULTILINE)
_FEATURES = (
    *("shell_tool", "view_image", "apps", "plugins", "hooks", "memories", "goals", "image_generation", "browser_use"),
    *("computer_use", "sleep_tool", "multi_agent", "tool_suggest", "unbounded_connection_retries", "incremental_tools"),
)
# A value that is not TOML is taken as text, so none needs quotes, which Windows would mangle.
_SETTINGS = (
    "model_catalog_json=../catalogue.json",
    "model_instructions_file=../system.txt",
    "approval_policy=never",
    "web_search=disabled",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
    *(f"features.{feature}=false" for feature in _FEATURES),
)
_ARGUMENTS = (
    *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"),
    *("--strict-config", "-s", "read-only"),
)
# No setting takes these tools away. Only a changed entry in its catalogue of models does.
_NO_TOOLS = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": (),
}
_HARMLESS_ITEMS = ("agent_message", "reasoning", "error")
_TRIED_A_TOOL = "codex_core::tools"  # a call to a tool that is not there shows only in its log


class Codex(Program):
    price_list = "openai"
    takes = "instructions", "effort"

    def __init__(self, named: Named) -> None:
        named.options.check_effort(f"{named.kind}:", EFFORTS)
        super().__init__(named, name="codex", package="@openai/codex")
        if home := self.folder_variable("CODEX_HOME"):
            self.environment["CODEX_HOME"] = home
        for file in (Path(home or Path.home() / ".codex", name) for name in ("AGENTS.override.md", "AGENTS.md")):
            if file.is_file() and file.stat().st_size:
                raise BadInput(
                    f"Codex would add {file} to every prompt, and has no switch against that. "
                    "Set CODEX_HOME to a new empty folder and run `codex login`, or move the file away."
                )
        self._catalogue = ""

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        await super().open(tell, form)
        models = await self._known_models()
        entry = next((entry for entry in models if entry.get("slug") == self.model), None)
        if entry is None:
            names = ", ".join(str(entry.get("slug")) for entry in models if entry.get("visibility") != "hide")
            raise BadInput(
                f"This Codex does not know {self.model}, so its tools cannot be switched off. "
                f"Upgrade Codex, or name one of: {excerpt(names, 600)}."
            )
        levels = [level.get("effort") for level in objects(entry.get("supported_reasoning_levels"))]
        self.options.check_effort(self.traits.spec, [effort for effort in EFFORTS if effort in levels or not levels])
        self._takes_images = "image" in (entry.get("input_modalities") or ["image"])
        self._catalogue = json.dumps({"models": [entry | _NO_TOOLS]})
        return Ready()

    async def billed_login(self) -> str | None:
        output = await self.inquire("login", "status")
        said = output.stdout + output.stderr
        return None if _NOT_BILLED.search(said) else "an API key" if "API key" in said else str(self.no_result(output))

    async def _known_models(self) -> list[dict[str, Any]]:
        output = await self.inquire("debug", "models", "--bundled")
        try:
            return objects(dig(json.loads(output.stdout), "models"))
        except (ValueError, RecursionError):
            raise Refused(f"Codex did not list its models. {self.no_result(output)}") from None

    async def reply(self, prompt: Prompt) -> Answer:
        """The schema stays out, so that both CLIs are asked alike."""
        effort = [f"model_reasoning_effort={self.options.effort}"] if self.options.effort else []
        settings = [part for setting in (*_SETTINGS, *effort) for part in ("-c", setting)]
        if prompt.images and not self._takes_images:  # Codex would leave them out
            raise Fatal(f"{self.traits.spec} refuses images, and this mode sends one with every request.")
        images = {f"image-{number}.png": image for number, image in enumerate(prompt.images, 1)}
        attached = [f"--image=../{name}" for name in images]  # without the = it takes the dash for an image too
        files: dict[str, str | bytes] = {"system.txt": prompt.system, "catalogue.json": self._catalogue, **images}
        output = await self.run([*_ARGUMENTS, "-m", self.model, *attached, *settings, "-"], prompt.prompt, files)
        return self._read(output)

    def _read(self, output: Output) -> Answer:
        events = output.events()
        for item in objects([event.get("item") for event in events]):
            if item.get("type") not in _HARMLESS_ITEMS:
                raise self.tool_failure("used", item.get("type"))
        ending = next((event for event in events if event.get("type") in ("turn.completed", "turn.failed")), None)
        if ending is None or (output.status and ending["type"] == "turn.completed"):
            raise self.no_result(output)

        items = objects([event.get("item") for event in events if event.get("type") == "item.completed"])
        said, thought = _texts(items, "agent_message"), _texts(items, "reasoning")
        answer = Answer(reasoning="\n".join(thought) or None, usage=usage_or_none(ending.get("usage")))
        if said and _TRIED_A_TOOL not in output.stderr:
            answer.text = said[-1]
        if ending["type"] == "turn.failed":
            message = str(dig(ending, "error", "message"))
            if not (reason := re.search(r"reason: (max_output_tokens|content_filter)", message)):
                raise _failure(message).complaining(message)
            answer.stop = "length" if reason[1] == "max_output_tokens" else "refusal"
        return answer


def _texts(items: list[dict[str, Any]], kind: str) -> list[str]:
    wanted = (item for item in items if item["type"] == kind and item.get("phase") != "commentary")
    return [text_or_none(item.get("text")) or "" for item in wanted]


def _failure(message: str) -> Failure:
    """Codex gives no code, only words."""
    said = f"Codex says: {excerpt(message, 400).rstrip('.')}"
    if "hit your usage limit" in message:
        return usage_limit(said, None)
    if is_filtered(message):
        return Filtered(said)
    if re.search(r"status:? 40[13]\b|(log|sign) in again|not logged in", message, re.IGNORECASE):
        return Fatal(f"{said}. Run `codex login`. An API key is never passed on to it.")
    if re.search(r"status:? 429\b|rate limit", message, re.IGNORECASE):
        return RateLimited(said)
    is_rejection = message.startswith("{") or re.search(r"status:? 40[024]\b|quota|credits", message, re.IGNORECASE)
    return Fatal(f"{said}.") if is_rejection else Transient(said)
