"""Loopback endpoints, simple players, and ways to edit stored runs."""

import gzip
import hashlib
import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.players.apis import is_check

ROOT = Path(__file__).parents[1]
CACHE_VARIABLES = ("XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA")  # which move the user's cache folder


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Raw:
    """An answer that is not a plain 200 with JSON. A body that is not bytes is streamed piece by piece."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        time.sleep(self.server.accept_delay_s)
        with suppress(OSError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.dead:
            self.close_connection = True
            return
        self.server.requests.append(body)
        self.server.heard.append((self.path, self.headers))
        self.server.calls.append((self.headers, body))
        answer = self.server.behave(body)
        raw = answer if isinstance(answer, Raw) else Raw(body=json.dumps(answer).encode())
        is_whole = isinstance(raw.body, bytes)
        self.send_response(raw.status)
        for header in {
            **raw.headers,
            **({"Content-Length": len(raw.body)} if is_whole else {"Connection": "close"}),
        }.items():
            self.send_header(*header)
        self.end_headers()
        for piece in [raw.body] if is_whole else raw.body:
            self.wfile.write(piece)

    def log_message(self, *_):
        pass


class Endpoint(ThreadingHTTPServer):
    """`behave` takes a request's body and returns a document or a `Raw`. While `dead`, it hangs up on everyone."""

    request_queue_size = 1024

    def __init__(self, behave, accept_delay_s=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behave, self.accept_delay_s = behave, accept_delay_s
        self.requests, self.heard, self.calls, self.dead = [], [], [], False
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def in_games(self):
        """The requests that were neither a warm-up nor a check."""
        return [body for headers, body in self.calls if "Arcadebench-Warmup" not in headers and not is_check(body)]

    def __exit__(self, *_):
        self.dead = True
        self.shutdown()
        self.server_close()


def options(body):
    return body["questions"]["snake"]["criteria"]


def choice(direction, **more):
    return {"answers": {"snake": {"type": "choice", "choice": direction}}, **more}


def crash(body):
    """Runs right, into the wall, in eight steps."""
    return "right" if "right" in options(body) else next(iter(options(body)))


def greedy(body):
    def distance(direction):
        _, _, rest = options(body)[direction].partition("after the move: ")
        return int(rest.partition(".")[0] or 99)

    return min(options(body), key=distance)


def process(*arguments, **more):
    """The command line in a process of its own."""
    command = [sys.executable, "-m", "arcadebench", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **more)


@contextmanager
def example(name):
    """One of the example endpoints, on a free port. Gives its URL."""
    bare = [] if "screenshot" in name else ["-I", "-S"]  # the others need only the standard library
    with subprocess.Popen(
        [sys.executable, *bare, ROOT / "examples" / name, "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("waited a minute in vain")


def recordings(folder):
    return sorted(Path(folder).glob("*.json.gz"))


def read(path):
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


@contextmanager
def editing(path):
    """Edits a stored file as a careful cheat would, who mends the hash in the manifest too."""
    document = read(path)
    before = hashlib.sha256(gzip.decompress(path.read_bytes())).hexdigest() if path.suffix == ".gz" else None
    yield document
    content = json.dumps(document).encode()
    path.write_bytes(gzip.compress(content) if before else content)
    if before and (manifest := path.with_name("run.json")).exists():
        manifest.write_text(manifest.read_text().replace(before, hashlib.sha256(content).hexdigest()))
