"""A Micro Mouse endpoint that drives from the request's text alone. It needs only the standard library.

python examples/micromouse_endpoint.py [PORT]
arcadebench run micromouse http://localhost:8788

It reads the map, finds a route, rounds its corners, and then imagines the next second with the numbers that the
system text states. To put a language model here instead, replace `reply`.
"""

import contextlib
import json
import math
import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

# Points and directions are complex numbers, x + yj. With y downwards, a positive angle turns right.
SIDES = (1, 1j, -1, -1j)
SPACING = 0.1  # cells between the points of the line
SLACK = 0.06  # cells to keep between the robot and the walls
CAUTION = 0.9  # the share of the grip and the brakes to count on
SEGMENT_S = 0.05

NUMBER = r"(-?\d+(?:\.\d+)?)"
RULES = {
    "radius": "disc of radius #",
    "top_speed": "throttle x # cells/s",
    "gain": "robot gains # cells/s each second until",
    "drag": "loses # each second while faster",
    "braking": "throttle and loses #",
    "wheel_rate": "towards steer at #",
    "turn_radius": "larger of #",
    "grip": "with grip #",
    "ice": "all multiplied by #",
    "mud_drag": "mud: the robot loses #",
    "mud_speed": "down to #",
    "pad_push": "it adds #",
    "pad_speed": "up to speed #",
}


def stated(phrase: str, text: str) -> float:
    return float(re.search(phrase.replace("#", NUMBER), text)[1])


def cell_of(point: complex) -> complex:
    return complex(math.floor(point.real), math.floor(point.imag))


def towards(value: float, target: float, most: float) -> float:
    return max(value - most, min(value + most, target))


def angle(direction: complex) -> float:
    return math.atan2(direction.imag, direction.real)


class Maze:
    def __init__(self, prompt: str) -> None:
        self.rows = [line[3:] for line in prompt.splitlines() if re.match(r"[ \d]{3}[+|]", line)]
        self.cells = [complex(x, y) for y in range(len(self.rows) // 2) for x in range(len(self.rows[0]) // 4)]

    def mark(self, cell: complex) -> str:
        return self.rows[int(2 * cell.imag + 1)][int(4 * cell.real + 1) :][:3].strip()

    def is_open(self, cell: complex, side: complex) -> bool:
        return self.rows[int(2 * cell.imag + 1 + side.imag)][int(4 * cell.real + 2 + 2 * side.real)] == " "

    def route(self) -> list[complex]:
        routes = [[cell] for cell in self.cells if self.mark(cell) == "S"]
        seen = {routes[0][0]}
        for route in routes:
            if self.mark(route[-1]) == "G":
                return route
            ahead = [route[-1] + side for side in SIDES if self.is_open(route[-1], side)]
            routes += [[*route, cell] for cell in ahead if cell not in seen]
            seen.update(ahead)
        raise ValueError("the map shows no way to the dock")

    def keep_clear(self, point: complex, gap: float) -> complex:
        cell = cell_of(point)
        for side in SIDES:
            too_far = ((point - cell - (0.5 + 0.5j)) / side).real - (0.5 - gap)
            if too_far > 0 and not self.is_open(cell, side):
                point -= too_far * side
        post = cell_of(point + (0.5 + 0.5j))
        return post + (point - post) * max(1, gap / abs(point - post))


@lru_cache(maxsize=64)
def plan(system: str, map_text: str) -> tuple[dict[str, float], Maze, list[complex], list[float]]:
    """The rules, the maze, a smooth line to the dock, and the speed to have at each of its points."""
    rules, maze = {name: stated(phrase, system) for name, phrase in RULES.items()}, Maze(map_text)
    centres = [cell + (0.5 + 0.5j) for cell in maze.route()]
    line = [start + (end - start) * SPACING * n for start, end in pairwise(centres) for n in range(round(1 / SPACING))]
    for _ in range(250):
        for n in range(2, len(line) - 2):
            smooth = (4 * (line[n - 1] + line[n + 1]) - line[n - 2] - line[n + 2]) / 6
            line[n] = maze.keep_clear(smooth, rules["radius"] + SLACK)

    speeds = [rules["pad_speed"]] * len(line)
    for n in range(len(line) - 4, 2, -1):
        before, after = line[n] - line[n - 3], line[n + 3] - line[n]
        radius = (abs(before) + abs(after)) / 2 / max(abs(angle(after / before)), 1e-6)
        floor = maze.mark(cell_of(line[n]))
        traction = CAUTION * (rules["ice"] if floor == "ice" else 1)
        braking = rules["braking"] * traction - (rules["pad_push"] if floor[:1] in tuple("<>^v") else 0)
        in_time = math.sqrt(speeds[n + 1] ** 2 + 2 * max(0, braking) * abs(line[n + 1] - line[n]))
        speeds[n] = min(math.sqrt(rules["grip"] * traction * radius), in_time)
    return rules, maze, line, speeds


@dataclass
class Robot:
    place: complex
    heading: complex
    speed: float
    wheel: float

    def imagine(self, rules: dict[str, float], floor: str, throttle: float, steer: float, brake: bool) -> None:
        """One segment, by the rules as the system text tells them."""
        traction, tick = rules["ice"] if floor == "ice" else 1, SEGMENT_S / 6
        asked = 0 if brake else min(throttle * rules["top_speed"], rules["mud_speed"] if floor == "mud" else math.inf)
        for _ in range(6):
            rate = rules["braking" if brake else "gain" if asked > self.speed else "drag"] * traction
            if floor == "mud" and self.speed > rules["mud_speed"]:
                rate = rules["mud_drag"]
            self.speed = towards(self.speed, asked, rate * tick)
            if arrow := {">>>": 1, "vvv": 1j, "<<<": -1, "^^^": -1j}.get(floor):
                push = rules["pad_push"] * max(0, (arrow / self.heading).real)
                self.speed = towards(self.speed, rules["pad_speed"], push * tick)
            self.wheel = towards(self.wheel, steer, rules["wheel_rate"] * tick)
            bend = towards(0, self.wheel / rules["turn_radius"], rules["grip"] * traction / max(self.speed**2, 1e-9))
            self.heading *= math.e ** (1j * bend * self.speed * tick)
            self.place += self.heading * self.speed * tick


def reply(system: str, prompt: str) -> str:
    map_text, _, state = prompt.partition("ROBOT")
    rules, maze, line, speeds = plan(system, map_text)
    place = complex(stated("x=#", state), stated("y=#", state))
    heading = math.e ** (1j * math.radians(stated("heading: #", state)))
    robot = Robot(place, heading, stated("speed: #", state), stated("wheel: #", state))

    segments = []
    for _ in range(round(1 / SEGMENT_S)):
        nearest = min(range(len(line)), key=lambda n: abs(line[n] - robot.place))
        aim = (line[min(nearest + 3 + round(robot.speed), len(line) - 1)] - robot.place) / robot.heading
        if not segments and "touching a wall" in state and robot.speed < 0.1:
            return f"t=0.5 reverse=1 throttle=1 steer={-1 if aim.imag > 0 else 1}\n" * 2
        steer = round(towards(0, 2 * aim.imag / abs(aim) ** 2 * rules["turn_radius"], 1), 2)
        wanted = min(speeds[nearest : nearest + 2])
        throttle, brake = round(min(1, wanted / rules["top_speed"]), 2), robot.speed > wanted + 0.04
        segments.append(f"t={SEGMENT_S} throttle={throttle} steer={steer} brake={brake:d}")
        cell = cell_of(robot.place)
        robot.imagine(rules, maze.mark(cell) if cell in maze.cells else "", throttle, steer, brake)
    return "\n".join(segments)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({"model": "example-1", "reply": reply(request["system"], request["prompt"])}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8788), Handler)
    print(f"Listening on http://localhost:{server.server_port}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
