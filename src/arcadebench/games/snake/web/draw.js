// Draws Snake on a canvas, in the page's colours. Load it after the site's own site.js and engine.js.
(() => {
  "use strict";

  const { SIZE, OFFSETS } = arcade.snake;
  const between = (from, to, share) => from.map((value, axis) => value + (to[axis] - value) * share);

  function floor({ pen, colour }) {
    pen.fillStyle = colour("floor");
    pen.fillRect(0, 0, SIZE, SIZE);
    pen.fillStyle = colour("floor-mark");
    for (let y = 0; y < SIZE; y++) for (let x = y % 2; x < SIZE; x += 2) pen.fillRect(x, y, 1, 1);
  }

  function apple({ disc, line }, [x, y]) {
    disc(x, y + 0.04, 0.36, "apple");
    line([[x, y - 0.26], [x + 0.16, y - 0.42]], 0.13, "snake");
  }

  // Only the two ends slide, so the body keeps to its corners.
  function spine(state, previous, progress) {
    if (!previous || previous.body === state.body) return state.body;
    const [head, ...rest] = state.body;
    return [between(rest[0], head, progress), ...rest, between(previous.body.at(-1), state.body.at(-1), progress)];
  }

  function snake({ disc, line }, state, points, tint) {
    line(points, 0.74, tint);
    for (const [x, y] of points.slice(2, -2)) disc(x, y, 0.09, "scale");
    const [x, y] = points[0];
    const [dx, dy] = OFFSETS[state.heading];
    disc(x, y, 0.45, tint);
    for (const side of [-0.2, 0.2]) {
      disc(x + dx * 0.1 - dy * side, y + dy * 0.1 + dx * side, 0.14, "eye");
      disc(x + dx * 0.15 - dy * side, y + dy * 0.15 + dx * side, 0.075, "pupil");
    }
    if (state.end === "wall" || state.end === "body") {
      const [atX, atY] = [x + dx * 0.5, y + dy * 0.5];
      for (const tilt of [-0.3, 0.3]) line([[atX - 0.3, atY - tilt], [atX + 0.3, atY + tilt]], 0.16, "apple");
    }
  }

  /**
   * Draws one state, as wide as the canvas is on the page. Everything after the state is optional:
   * `previous` and `progress` (0 to 1) slide the snake on from the state before; `tint` is a colour's name, such as
   * "rival"; `ghosts` are other states, drawn faintly; `marks` are { cell, tint, strong } outlines.
   */
  function draw(canvas, state, { previous = null, progress = 1, tint = "snake", ghosts = [], marks = [] } = {}) {
    const surface = arcade.surface(canvas, SIZE, SIZE);
    const { pen, colour } = surface;
    floor(surface);
    pen.translate(0.5, 0.5);
    pen.globalAlpha = 0.3;
    for (const ghost of ghosts) snake(surface, ghost, ghost.body, "rival");
    pen.globalAlpha = 1;
    if (state.end !== "full") apple(surface, (previous && progress < 1 ? previous : state).apple);
    snake(surface, state, spine(state, previous, progress), tint);
    for (const mark of marks) {
      pen.strokeStyle = colour(mark.tint);
      pen.lineWidth = mark.strong ? 0.11 : 0.04;
      pen.strokeRect(mark.cell[0] - 0.42, mark.cell[1] - 0.42, 0.84, 0.84);
    }
  }

  arcade.snake.draw = draw;
})();
