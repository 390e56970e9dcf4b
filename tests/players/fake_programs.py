"""Stand-ins for Claude Code and Codex. Their output has the shape that real_cli_cases.py sees from the real ones."""

import json
import sys

from tests.players.apis import ANTHROPIC_USAGE

_SCRIPT = """
import json, os, pathlib, signal, subprocess, sys, time
here = pathlib.Path(__file__)
plan = json.loads(here.with_suffix(".plan").read_bytes())
if sys.argv[1] == "debug":
    print(plan["catalogue"])
    sys.exit()
if "status" in sys.argv:
    print(plan["login"], file=sys.stdout if "auth" in sys.argv else sys.stderr)
    sys.exit()
beside = filter(pathlib.Path.is_file, pathlib.Path("..").iterdir())
files = {file.name: file.read_bytes().decode("utf-8", "surrogateescape") for file in beside}
given = sys.stdin.buffer.read().decode()
seen = dict(arguments=sys.argv[1:], environment=dict(os.environ), input=given, files=files, folder=os.getcwd())
seen.update(in_folder=os.listdir(), pids=[os.getpid(), os.getppid()])
if plan["linger"]:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    seen["pids"].append(subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"]).pid)
with here.with_suffix(".log").open("a") as log:
    log.write(json.dumps(seen) + "\\n")
if plan["hang"]:
    time.sleep(60)
sys.stderr.write(plan["stderr"])
for _ in range(plan["repeat"]):
    print(plan["stdout"])
sys.exit(plan["status"])
"""
CATALOGUE = {
    "models": [
        {
            "slug": "gpt-6.2-sol",
            "tool_mode": "code_mode_only",
            "apply_patch_tool_type": "freeform",
            "supported_reasoning_levels": [{"effort": "low"}, {"effort": "high"}, {"effort": "ultra"}],
        }
    ]
}
CODEX_USAGE = {"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": 50, "reasoning_output_tokens": 30}


class FakeProgram:
    def __init__(self, path):
        self._path = path
        path.write_text(f"#!{sys.executable} -S\n{_SCRIPT}", encoding="utf-8")
        path.chmod(0o755)
        path.with_suffix(".cmd").write_text(f'@"{sys.executable}" -S "{path}" %*', encoding="utf-8")
        self.prints()

    def prints(self, *events, **plan):
        stdout = "\n".join(event if isinstance(event, str) else json.dumps(event) for event in events)
        usual = {"stderr": "", "status": 0, "repeat": 1, "hang": False, "linger": False}
        usual["login"] = '{"authMethod": "claude.ai"}' if self._path.name == "claude" else "Logged in using ChatGPT"
        whole = {**usual, "catalogue": json.dumps(CATALOGUE), "stdout": stdout, **plan}
        self._path.with_suffix(".plan").write_text(json.dumps(whole), encoding="utf-8")

    @property
    def seen(self):
        log = self._path.with_suffix(".log")
        return [json.loads(line) for line in log.read_text("utf-8").split("\n")[:-1]] if log.exists() else []


def claude_says(*blocks):
    return {"type": "assistant", "message": {"model": "claude-opus-5-6", "content": list(blocks)}}


def claude_result(text, *, model="claude-opus-5-6", basis="list", **changes):
    usual = {"type": "result", "subtype": "success", "is_error": False, "num_turns": 1, "stop_reason": "end_turn"}
    spent = {"usage": ANTHROPIC_USAGE, "total_cost_usd": 0.00158, "modelUsage": {model: {"costBasis": basis}}}
    return {**usual, **spent, "result": text, **changes}


def codex_item(kind, text="", **more):
    return {"type": "item.completed", "item": {"type": kind, "text": text, **more}}


def codex_turn(text, usage=CODEX_USAGE):
    return codex_item("agent_message", text), {"type": "turn.completed", "usage": usage}


def codex_failure(message):
    return {"type": "error", "message": message}, {"type": "turn.failed", "error": {"message": message}}
