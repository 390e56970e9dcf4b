// Micro Mouse's rules for browsers. This repeats physics.py operation for operation, so that a tape gives the same
// bits here. `c` is always Python's `constants.table()`, and a maze and a tape are as they are in a recording.
(() => {
  "use strict";

  const clamp = (value, low, high) => (value < low ? low : value > high ? high : value);

  function rules(c) {
    const approach = (value, target, rate) => clamp(target, value - rate * c.STEP, value + rate * c.STEP);
    const traction = (cell) => (cell & c.ICE ? c.ICE_TRACTION : 1);

    function askedSpeed(throttle, switches, slide, cell) {
      if (switches & c.BRAKE) return 0;
      let speed = (throttle / 100) * (switches & c.REVERSE ? c.REVERSE_SPEED : c.TOP_SPEED);
      if (cell & c.MUD) speed = Math.min(speed, c.MUD_SPEED);
      if (slide !== 0) speed = Math.sqrt(Math.max(speed * speed - slide * slide, 0));
      return switches & c.REVERSE ? -speed : speed;
    }

    function nextSpeed({ speed, slide, boost }, throttle, switches, cell) {
      const asked = askedSpeed(throttle, switches, slide, cell);
      let rate;
      if (cell & c.MUD && Math.abs(speed) > c.MUD_SPEED) rate = c.MUD_DRAG;
      else if (switches & c.BRAKE) rate = c.BRAKING;
      else if ((asked - speed) * asked <= 0) rate = c.DRAG;
      else rate = boost > 0 ? c.BOOST_ACCELERATION : c.ACCELERATION;
      return approach(speed, asked, rate * traction(cell));
    }

    function turnRate(speed, wheel, drifting, cell) {
      let rate = (speed * wheel) / c.TURN_RADIUS;
      const grip = c.GRIP * traction(cell);
      if (Math.abs(rate * speed) > grip) rate = (wheel > 0 ? grip : -grip) / speed;
      return drifting ? rate * c.DRIFT_TURN : rate;
    }

    function nextCharge(state, drifting, speed, turn, cell) {
      const boost = Math.max(state.boost - 1, 0);
      if (cell & c.MUD) return [0, boost];
      const full = Math.abs(state.charge) >= 1;
      if (!drifting) return [0, full ? c.BOOST_STEPS : boost];
      if (full || speed < c.CHARGE_SPEED) return [state.charge, boost];
      return [clamp(state.charge + turn / c.CHARGE_RADIANS, -1, 1), boost];
    }

    function padPush(vx, vy, cell) {
      const arrowX = cell & c.PAD_RIGHT ? 1 : cell & c.PAD_LEFT ? -1 : 0;
      const arrowY = cell & c.PAD_DOWN ? 1 : cell & c.PAD_UP ? -1 : 0;
      if (vx * arrowX + vy * arrowY < c.PAD_LEAST_SPEED) return [vx, vy];
      const push = clamp(c.PAD_TOP_SPEED - Math.sqrt(vx * vx + vy * vy), 0, c.PAD_PUSH * c.STEP);
      return [vx + push * arrowX, vy + push * arrowY];
    }

    function keepClear(x, y, cell, radius) {
      const [left, top] = [Math.trunc(x), Math.trunc(y)];
      if (cell & c.WALL_LEFT && x < left + radius) x = left + radius;
      if (cell & c.WALL_RIGHT && x > left + 1 - radius) x = left + 1 - radius;
      if (cell & c.WALL_UP && y < top + radius) y = top + radius;
      if (cell & c.WALL_DOWN && y > top + 1 - radius) y = top + 1 - radius;
      const [right, down] = [Number(x - left > 0.5), Number(y - top > 0.5)];
      if (cell & (c.POST_UP_LEFT << (right + 2 * down))) {
        const [dx, dy] = [x - (left + right), y - (top + down)];
        const square = dx * dx + dy * dy;
        if (0 < square && square < radius * radius) {
          const scale = radius / Math.sqrt(square);
          return [left + right + dx * scale, top + down + dy * scale];
        }
      }
      return [x, y];
    }

    function stopAgainst(vx, vy, outX, outY) {
      const into = vx * outX + vy * outY;
      if (into >= 0) return [vx, vy];
      const share = into / (outX * outX + outY * outY);
      return [vx - share * outX, vy - share * outY];
    }

    function nearWall(x, y, cell) {
      const [clearX, clearY] = keepClear(x, y, cell, c.RADIUS + c.CONTACT_GAP);
      return clearX !== x || clearY !== y;
    }

    return function step(state, cellAt, throttle, steer, switches) {
      let cell = cellAt(state.x, state.y);
      const drifting = (switches & c.DRIFT) !== 0;
      const wheel = approach(state.wheel, steer / 100, c.WHEEL_RATE);
      let speed = nextSpeed(state, throttle, switches, cell);
      const turn = turnRate(speed, wheel, drifting, cell) * c.STEP;
      const [charge, boost] = nextCharge(state, drifting, speed, turn, cell);

      const cos = 1 / Math.sqrt(1 + turn * turn);
      const sin = turn * cos;
      const [hx, hy] = [state.hx * cos - state.hy * sin, state.hy * cos + state.hx * sin];
      let slide = state.slide * cos - speed * sin;
      speed = speed * cos + state.slide * sin;
      slide = approach(slide, 0, c.GRIP * traction(cell) * (drifting ? c.DRIFT_GRIP : 1));

      let [vx, vy] = [speed * hx - slide * hy, speed * hy + slide * hx];
      if (cell & c.PAD) {
        [vx, vy] = padPush(vx, vy, cell);
        [speed, slide] = [vx * hx + vy * hy, vy * hx - vx * hy];
      }

      const [freeX, freeY] = [state.x + vx * c.STEP, state.y + vy * c.STEP];
      cell = cellAt(freeX, freeY);
      const [x, y] = keepClear(freeX, freeY, cell, c.RADIUS);
      let { touching, wallHits } = state;
      if (x === freeX && y === freeY) {
        touching &&= nearWall(x, y, cell);
      } else {
        [vx, vy] = stopAgainst(vx, vy, x - freeX, y - freeY);
        const keeps = touching ? 1 : c.HIT_KEEPS;
        [speed, slide] = [(vx * hx + vy * hy) * keeps, (vy * hx - vx * hy) * keeps];
        if (!touching) wallHits += 1;
        touching = true;
      }
      return { x, y, hx, hy, speed, slide, wheel, charge, boost, touching, wallHits };
    };
  }

  // Each side's step in x and y and its wall's bit, clockwise from up.
  const sides = (c) => [[0, -1, c.WALL_UP], [1, 0, c.WALL_RIGHT], [0, 1, c.WALL_DOWN], [-1, 0, c.WALL_LEFT]];

  // As `Maze.packed`, but in rows.
  function pack(maze, c) {
    const floors = { i: c.ICE, m: c.MUD, "^": c.PAD_UP, ">": c.PAD_RIGHT, v: c.PAD_DOWN, "<": c.PAD_LEFT };
    const walls = maze.walls.map((row) => [...row].map((digit) => parseInt(digit, 16)));
    const post = (x, y) =>
      walls[y]?.[x] & (c.WALL_UP | c.WALL_LEFT) ||
      walls[y - 1]?.[x - 1] & (c.WALL_DOWN | c.WALL_RIGHT) ||
      x === walls[0].length ||
      y === walls.length;
    const posts = (x, y) =>
      [0, 1, 2, 3].reduce((bits, n) => bits | (post(x + (n & 1), y + (n >> 1)) ? c.POST_UP_LEFT << n : 0), 0);
    const cells = walls.map((row, y) => row.map((bits, x) => bits | posts(x, y) | (floors[maze.floors[y][x]] ?? 0)));
    for (const [x, y] of maze.docks) cells[y][x] |= c.DOCK;
    return cells;
  }

  // As `Maze.heading`: the first open side that begins a shortest route.
  function startHeading(maze, cells, c) {
    const open = (x, y) => sides(c).filter(([, , wall]) => !(cells[y][x] & wall));
    const distances = cells.map((row) => row.map((cell) => (cell & c.DOCK ? 0 : null)));
    const queue = [...maze.docks];
    for (const [x, y] of queue) {
      for (const [dx, dy] of open(x, y)) {
        if (distances[y + dy][x + dx] !== null) continue;
        distances[y + dy][x + dx] = distances[y][x] + 1;
        queue.push([x + dx, y + dy]);
      }
    }
    const [x, y] = maze.start;
    return open(x, y).find(([dx, dy]) => distances[y + dy][x + dx] < distances[y][x]);
  }

  function append(tape, input) {
    const last = tape.at(-1);
    if (last && input.every((value, place) => value === last[place + 1])) last[0] += 1;
    else tape.push([1, ...input]);
  }

  /** From one [throttle, steer, switches] for each step to a tape of [steps, throttle, steer, switches]. */
  function encodeTape(inputs) {
    const tape = [];
    for (const input of inputs) append(tape, input);
    return tape;
  }

  const decodeTape = (tape) => tape.flatMap(([steps, ...input]) => Array(steps).fill(input));

  /** A run under way. `state` is a new object after each step, so earlier ones may be kept. */
  class Drive {
    #step;
    #cellAt;
    #dock;

    constructor(maze, c) {
      const cells = pack(maze, c);
      const [hx, hy] = startHeading(maze, cells, c);
      const [x, y] = maze.start.map((at) => at + 0.5);
      this.#step = rules(c);
      this.#cellAt = (atX, atY) => cells[Math.trunc(atY)][Math.trunc(atX)];
      this.#dock = c.DOCK;
      this.state = { x, y, hx, hy, speed: 0, slide: 0, wheel: 0, charge: 0, boost: 0, touching: false, wallHits: 0 };
      this.steps = 0;
      this.tape = [];
    }

    get docked() {
      return (this.#cellAt(this.state.x, this.state.y) & this.#dock) !== 0;
    }

    /** One step, unless docked. Throttle and steer are whole hundredths; switches add up REVERSE, DRIFT and BRAKE. */
    step(throttle, steer, switches) {
      if (this.docked) return;
      // `| 0` makes each input the integer that the tape will hold: no fraction, and no negative zero.
      const input = [clamp(throttle | 0, 0, 100), clamp(steer | 0, -100, 100), switches & 7];
      this.state = this.#step(this.state, this.#cellAt, ...input);
      this.steps += 1;
      append(this.tape, input);
    }
  }

  /** Times a tape. `states[n]` is the robot after n steps, so a viewer can seek. */
  function replay(maze, tape, c) {
    const drive = new Drive(maze, c);
    const states = [drive.state];
    for (const input of decodeTape(tape)) {
      if (drive.docked) break;
      drive.step(...input);
      states.push(drive.state);
    }
    return { reached: drive.docked, steps: drive.steps, wallHits: drive.state.wallHits, states };
  }

  (globalThis.arcade ??= {}).micromouse = { Drive, replay, encodeTape, decodeTape };
})();
