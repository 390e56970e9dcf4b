// Snake's rules for browsers, as in engine.py and question.py. A cell is [x, y], and a move is relative to the heading.
(() => {
  "use strict";

  const SIZE = 16;
  const STARVE_STEPS = 150;
  const MAX_STEPS = 1000;
  const TICK_MS = 275;
  const MOVES = ["left", "straight", "right"];
  const DIRECTIONS = ["up", "right", "down", "left"];
  const OFFSETS = [[0, -1], [1, 0], [0, 1], [-1, 0]];
  const TURNS = { l: 3, s: 0, r: 1 };

  const inside = ([x, y]) => x >= 0 && y >= 0 && x < SIZE && y < SIZE;
  const index = ([x, y]) => y * SIZE + x;
  const same = (one, other) => one[0] === other[0] && one[1] === other[1];
  const beside = ([x, y], heading) => [x + OFFSETS[heading][0], y + OFFSETS[heading][1]];
  const headingAfter = (state, move) => (state.heading + TURNS[move[0]]) % 4;

  function mulberry32(before) {
    const random = (before + 0x6d2b79f5) >>> 0;
    let mixed = Math.imul(random ^ (random >>> 15), random | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return [random, ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32];
  }

  function withNewApple(state) {
    const taken = new Set(state.body.map(index));
    const free = [...Array(SIZE * SIZE).keys()].filter((cell) => !taken.has(cell));
    if (!free.length) return { ...state, end: "full" };
    const [random, draw] = mulberry32(state.random);
    const cell = free[Math.floor(draw * free.length)];
    return { ...state, random, apple: [cell % SIZE, Math.floor(cell / SIZE)] };
  }

  /** A state is never changed, so earlier ones may be kept. `body` runs from head to tail; `end` is null in play. */
  function start(seed) {
    const body = [[8, 8], [7, 8], [6, 8]];
    return withNewApple({ body, heading: 1, score: 0, steps: 0, stepsSinceApple: 0, end: null, random: seed });
  }

  const direction = (state, move) => DIRECTIONS[headingAfter(state, move)];
  const target = (state, move) => beside(state.body[0], headingAfter(state, move));

  /** The move that goes up, right, down or left on the board. Going back is none. */
  const moveTowards = (state, way) => MOVES.find((move) => direction(state, move) === way) ?? null;

  function crash(state, cell) {
    if (!inside(cell)) return "wall";
    return state.body.slice(0, -1).some((part) => same(part, cell)) ? "body" : null;
  }

  const bodyAfter = (state, head) => [head, ...(same(head, state.apple) ? state.body : state.body.slice(0, -1))];

  /** The next state. A move is "left", "straight" or "right", or its first letter. */
  function step(state, move) {
    const head = target(state, move);
    let next = { ...state, heading: headingAfter(state, move), steps: state.steps + 1, end: crash(state, head) };
    if (next.end) return next;
    next.body = bodyAfter(state, head);
    next.stepsSinceApple += 1;
    if (same(head, state.apple)) next = withNewApple({ ...next, score: state.score + 1, stepsSinceApple: 0 });
    if (next.stepsSinceApple >= STARVE_STEPS) next.end ??= "starved";
    if (next.steps >= MAX_STEPS) next.end ??= "steps";
    return next;
  }

  /** `states[n]` is the game after n steps. `moves` is a list of moves, or a string of their first letters. */
  function replay(seed, moves) {
    const states = [start(seed)];
    for (const move of moves) {
      if (states.at(-1).end) break;
      states.push(step(states.at(-1), move));
    }
    return states;
  }

  function reachable(body) {
    const seen = new Set(body.map(index));
    const queue = [body[0]];
    for (const cell of queue) {
      for (const next of OFFSETS.map((_, heading) => beside(cell, heading))) {
        if (!inside(next) || seen.has(index(next))) continue;
        seen.add(index(next));
        queue.push(next);
      }
    }
    return queue.length - 1;
  }

  function option(state, move) {
    const cell = target(state, move);
    const facts = { move, direction: direction(state, move), cell, crash: crash(state, cell) };
    const opening = `Go ${facts.direction}: Next cell:`;
    if (facts.crash) {
      return { ...facts, text: `${opening} ${facts.crash === "wall" ? "the wall" : "the snake's body"}. The game ends.` };
    }
    const body = bodyAfter(state, cell);
    const distance = Math.abs(cell[0] - state.apple[0]) + Math.abs(cell[1] - state.apple[1]);
    const onTail = same(cell, state.body.at(-1));
    const what = distance === 0 ? "the apple" : onTail ? "the tail, which moves on this step" : "empty";
    const room = `Cells reachable from there: ${reachable(body)} (the snake is ${body.length} long after the move).`;
    return { ...facts, text: `${opening} ${what}. Distance to the apple after the move: ${distance}. ${room}` };
  }

  /** The three options of a step's question, with the text and in the order that a model gets. */
  function options(state) {
    const found = MOVES.map((move) => option(state, move));
    let mixed =
      Math.imul(state.steps + 1, 0x9e3779b1) ^
      Math.imul(index(state.body[0]) + 1, 0x85ebca6b) ^
      Math.imul(index(state.apple) + 1, 0xc2b2ae35);
    for (const last of [2, 1]) {
      mixed = Math.imul(mixed, 1103515245) + 12345;
      const other = (mixed >>> 16) % (last + 1);
      [found[last], found[other]] = [found[other], found[last]];
    }
    return found;
  }

  const engine = { SIZE, TICK_MS, MOVES, OFFSETS, start, step, replay, direction, moveTowards, options };
  Object.assign(((globalThis.arcade ??= {}).snake ??= {}), engine);
})();
