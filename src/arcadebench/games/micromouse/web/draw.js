// Draws Micro Mouse on a canvas, in the page's colours. Load it after the site's own site.js and engine.js.
(() => {
  "use strict";

  const MARGIN = 0.1;
  const RULER_SHARE = 0.045;
  const WALL_WIDTH = 0.08;
  const TRAIL_STRIDE = 4;
  const PAD_ANGLES = { ">": 0, v: Math.PI / 2, "<": Math.PI, "^": -Math.PI / 2 };
  const FLOOR_TINTS = { i: "ice", m: "mud" };
  const WALLS = [[1, 0, 0, 1, 0], [2, 1, 0, 1, 1], [4, 0, 1, 1, 1], [8, 0, 0, 0, 1]]; // a bit, and its two ends

  // Each floor has a pattern as well as a colour.
  function floorPattern({ pen, line, disc }, floor) {
    if (floor === "i") {
      line([[-0.28, 0.02], [0.02, -0.28]], 0.035, "ice-mark");
      line([[-0.16, 0.26], [0.26, -0.16]], 0.035, "ice-mark");
    } else if (floor === "m") {
      for (const [x, y, size] of [[-0.2, -0.17, 0.08], [0.2, -0.04, 0.05], [-0.03, 0.22, 0.065]]) {
        disc(x, y, size, "mud-mark");
      }
    } else {
      pen.rotate(PAD_ANGLES[floor]);
      for (const x of [-0.22, 0.04]) line([[x, -0.2], [x + 0.19, 0], [x, 0.2]], 0.075, "pad-mark");
    }
  }

  function floors(surface, maze) {
    const { pen, colour } = surface;
    maze.floors.forEach((row, y) =>
      [...row].forEach((floor, x) => {
        pen.fillStyle = colour(floor === "." ? ((x + y) % 2 ? "floor" : "floor-mark") : (FLOOR_TINTS[floor] ?? "pad"));
        pen.fillRect(x, y, 1, 1);
        if (floor === ".") return;
        pen.save();
        pen.translate(x + 0.5, y + 0.5);
        floorPattern(surface, floor);
        pen.restore();
      }),
    );
  }

  function startAndDocks({ pen, colour, ring }, maze) {
    ring(maze.start[0] + 0.5, maze.start[1] + 0.5, 0.27, 0.045, "muted");
    for (const [x, y] of maze.docks) {
      for (let square = 0; square < 25; square++) {
        pen.fillStyle = colour(square % 2 ? "floor" : "snake");
        pen.fillRect(x + (square % 5) / 5, y + Math.floor(square / 5) / 5, 0.2, 0.2);
      }
    }
  }

  function walls({ pen, colour }, maze) {
    pen.beginPath();
    maze.walls.forEach((row, y) =>
      [...row].forEach((digit, x) => {
        for (const [bit, fromX, fromY, toX, toY] of WALLS) {
          if (!(parseInt(digit, 16) & bit)) continue;
          pen.moveTo(x + fromX, y + fromY);
          pen.lineTo(x + toX, y + toY);
        }
      }),
    );
    pen.strokeStyle = colour("wall");
    pen.lineWidth = WALL_WIDTH;
    pen.stroke();
  }

  function trail({ line }, { state, trail: states = [], steps = states.length - 1 }, tint) {
    const points = [];
    for (let step = 0; step < steps; step += TRAIL_STRIDE) points.push([states[step].x, states[step].y]);
    line([...points, [state.x, state.y]], 0.045, tint);
  }

  function wallHits({ line }, { trail: states = [], steps = states.length - 1 }) {
    for (let step = 1; step <= steps; step++) {
      const { x, y, wallHits: hits } = states[step];
      if (hits === states[step - 1].wallHits) continue;
      for (const tilt of [-0.08, 0.08]) line([[x - 0.08, y - tilt], [x + 0.08, y + tilt]], 0.045, "apple");
    }
  }

  function robot({ pen, line, disc, ring }, state, tint) {
    pen.save();
    pen.transform(state.hx, state.hy, -state.hy, state.hx, state.x, state.y);
    if (state.boost > 0) line([[-0.2, 0], [-0.4, 0]], 0.13, "pad-mark");
    else line([[-0.17, 0], [-0.27, 0.02 * state.wheel], [-0.35, 0.09 * state.wheel]], 0.03, tint);
    disc(-0.03, 0, 0.15, tint);
    for (const side of [-1, 1]) {
      line([[0, side * 0.08], [0.16, 0]], 0.1, tint);
      disc(0, side * 0.135, 0.08, tint);
      disc(0.005, side * 0.145, 0.045, "floor");
      disc(0.11, side * 0.042, 0.018, "pupil");
    }
    disc(0.205, 0, 0.026, "wall");
    if (state.charge) ring(0, 0, 0.26, 0.04, Math.abs(state.charge) < 1 ? "muted" : "pad-mark", Math.abs(state.charge));
    pen.restore();
  }

  function rulers({ pen, colour }, maze, room) {
    // Browsers draw a font of under a pixel badly, however it is scaled.
    pen.save();
    pen.scale(room / 20, room / 20);
    Object.assign(pen, { font: "13px sans-serif", textAlign: "center", textBaseline: "middle", fillStyle: colour("muted") });
    const middle = (cell) => ((cell + 0.5) * 20) / room;
    [...maze.walls[0]].forEach((_, x) => pen.fillText(x, middle(x), -12));
    maze.walls.forEach((_, y) => pen.fillText(y, -12, middle(y)));
    pen.restore();
  }

  /**
   * Draws a maze, as wide as the canvas is on the page, with any number of racers. A racer is { state } and optionally:
   * `trail`, its states from the start, drawn with their wall hits; `steps`, how many of those it has driven so far;
   * `ghost`, to be faint; and `tint`, a colour's name. Rulers number the cells.
   */
  function draw(canvas, maze, racers = [], { withRulers = false } = {}) {
    const [width, height] = [maze.walls[0].length, maze.walls.length];
    const room = withRulers ? width * RULER_SHARE : 0;
    const surface = arcade.surface(canvas, width + room + 2 * MARGIN, height + room + 2 * MARGIN);
    surface.pen.translate(MARGIN + room, MARGIN + room);
    if (withRulers) rulers(surface, maze, room);
    floors(surface, maze);
    startAndDocks(surface, maze);
    walls(surface, maze);
    for (const racer of [...racers.filter((each) => each.ghost), ...racers.filter((each) => !each.ghost)]) {
      const tint = racer.tint ?? (racer.ghost ? "rival" : "mouse");
      surface.pen.globalAlpha = racer.ghost ? 0.55 : 1;
      trail(surface, racer, tint);
      if (!racer.ghost) wallHits(surface, racer);
      robot(surface, racer.state, tint);
    }
  }

  arcade.micromouse.draw = draw;
})();
