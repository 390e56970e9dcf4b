"""A Snake endpoint to copy. Put your model in `choose`. It needs only the standard library.

python examples/snake_endpoint.py [PORT]
arcadebench run snake http://localhost:8787 --parallel 100
"""

import contextlib
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "example-1"  # change it with the model, and a run will never mix the two
FIGURES = re.compile(r"after the move: (\d+)\. Cells reachable from there: (\d+) \(the snake is (\d+) long")


def choose(request: dict) -> str:
    """Head for the apple, among the moves that leave the snake enough room."""
    options = request["questions"]["snake"]["criteria"]

    def merit(direction: str) -> tuple[int, int]:
        figures = FIGURES.search(options[direction])
        if figures is None:  # a deadly move
            return 0, 0
        distance, reachable, length = map(int, figures.groups())
        return (2, -distance) if reachable >= length else (1, reachable)

    return max(options, key=merit)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # keeps each game's connection open
    disable_nagle_algorithm = True  # or every answer may wait 40 ms

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = {"model": MODEL, "answers": {"snake": {"type": "choice", "choice": choose(request)}}}
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the benchmark hangs up on a late answer
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 1024  # the default of 5 turns games away when 100 start together


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8787), Handler)
    print(f"Listening on http://localhost:{server.server_port}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
