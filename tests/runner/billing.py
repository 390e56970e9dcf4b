"""A chat server that plays both games, keeps its own ledger, and fails as it is told to."""

import json
import re
import zlib
from pathlib import Path

from tests.players.apis import MockApi, Raw, completion, completion_chunks, events, is_streamed
from tests.players.asking import corridor

CALL_USD = 0.002
USAGE = {"prompt_tokens": 1800, "completion_tokens": 20}
RATES = {"input_per_million": 1, "output_per_million": 10}


def text_of(seen):
    content = seen.body["messages"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def played(seen):
    """Depends on the request alone, and on all of it, so a game that went another way ends another way."""
    asked = text_of(seen)
    mixed = zlib.crc32(asked.encode())
    if options := re.findall(r"^- (up|down|left|right):", asked, re.MULTILINE):
        return json.dumps({"choice": options[mixed % 3] if mixed % 4 == 0 or "up" not in options else "up"})
    return f"t=0.{2 + mixed % 3} throttle=0.{3 + mixed % 5}"


def as_asked(seen, text=None, stop="ok", **more):
    whole = completion(played(seen) if text is None else text, stop, usage=USAGE) | more
    return events(*completion_chunks(whole)) if is_streamed(seen) else Raw(json.dumps(whole))


def broken_off(seen):
    whole = as_asked(seen)
    return Raw(whole.content[:150], headers={"Content-Length": len(whole.content)})


def error(status, headers=(), **fields):
    return Raw({"error": {"message": "No.", **fields}}, status, dict(headers))


class Billing(MockApi):
    """`fault(seen, number)` gives an answer in place of the usual one. Any 200 that holds a reply is billed."""

    def __init__(self, cli):
        super().__init__()
        self.cli, self.billed, self.fault = cli, [], lambda *_: None
        self.answers(self._answer)
        Path("prices.json").write_text(json.dumps({"m": RATES, "x/m": RATES}))

    def _answer(self, seen):
        number = next((place for place in reversed(range(len(self.seen))) if self.seen[place] is seen), None)
        answer = (number is not None and self.fault(seen, number)) or as_asked(seen)
        if answer.status == 200 and "choices" in str(answer.content):
            self.billed.append(seen)
        return answer

    @property
    def ledger_usd(self):
        return len(self.billed) * CALL_USD

    def run(self, game, *options, spec="chat:m", out="run"):
        board = () if "--games" in options else ("--maze", corridor(Path())) if game == "micromouse" else ("--games", 1)
        reach = "--base-url", self.url, "--prices", "prices.json"
        printed = self.cli("run", game, spec, *reach, *board, *(("--out", out) if out else ()), "--json", *options)
        printed.err = " ".join(printed.err.split())
        return printed
