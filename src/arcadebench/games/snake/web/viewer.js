// A replay of Snake. Frame n is the board after n steps, with the question that was asked about it.
(() => {
  "use strict";

  const { snake } = arcade;
  const ARROWS = { up: "↑", right: "→", down: "↓", left: "←" };
  const DEATHS = ["wall", "body", "starved"];

  function drawTimeline(canvas, { moves, latencies, deadlines, late }, frame) {
    const [width, height] = [100, 12];
    const { pen, colour, line } = arcade.surface(canvas, width, height);
    const top = 1.1 * Math.max(...deadlines, ...latencies);
    const slot = width / moves.length;
    latencies.forEach((latency, step) => {
      const tall = step in late ? height : (height * latency) / top;
      pen.fillStyle = colour(step in late ? "apple" : "snake");
      pen.fillRect(step * slot, height - tall, Math.max(slot, 0.2), tall);
    });
    line(deadlines.flatMap((ms, step) => [step, step + 1].map((edge) => [edge * slot, height * (1 - ms / top)])), 0.15, "muted");
    const now = Math.min(frame + 0.5, moves.length) * slot;
    line([[now, 0], [now, height]], 0.4, "ink");
  }

  snake.viewer = (replay) => {
    const { moves, latencies, late, percents, said } = replay;
    const states = snake.replay(replay.seed, moves);
    const isPlayed = (option, step) => option.move[0] === moves[step];
    const offered = (step) => (states[step].end ? [] : snake.options(states[step]));

    function showOption(item, option, step) {
      item.style.visibility = option ? "" : "hidden";
      if (!option) return;
      const [name, badge, meter, figure, text] = item.children;
      const percent = percents["straight" in percents ? option.move : option.direction]?.[step] ?? -1;
      item.className = isPlayed(option, step) ? (step in late ? "fallback" : "chosen") : "";
      name.textContent = `${ARROWS[option.direction]} ${option.direction}`;
      badge.textContent = { chosen: "answered", fallback: "fallback" }[item.className] ?? "";
      Object.assign(meter, { hidden: percent < 0, value: Math.max(percent, 0) });
      figure.textContent = percent < 0 ? "" : `${percent}%`;
      text.textContent = replay.hints === false ? `Go ${option.direction}.` : option.text;
    }

    function verdict(step) {
      const state = states[step];
      if (state.end) return `${replay.ending}, with ${state.score} ${state.score === 1 ? "apple" : "apples"}`;
      const way = snake.direction(state, moves[step]);
      return step in late ? `Late (${late[step]}), so the fallback went ${way}` : `Its answer: go ${way}`;
    }

    return {
      frames: moves.length,
      rate: 1000 / snake.TICK_MS,
      stops: [...states.keys()],
      marks: [
        { label: "late step", tint: "apple", mishap: true, spans: Object.keys(late).map((step) => [Number(step)]) },
        { label: "death", tint: "ink", mishap: true, spans: DEATHS.includes(states.at(-1).end) ? [[moves.length - 1]] : [] },
      ],
      clock: (frame) => `Step ${frame} of ${moves.length}`,

      draw(canvas, frame) {
        const step = Math.ceil(frame);
        if (step > frame) {
          snake.draw(canvas, states[step], { previous: states[step - 1], progress: frame + 1 - step });
          return;
        }
        const marks = offered(step).map((option) => ({
          cell: option.cell,
          tint: option.crash ? "apple" : "ink",
          strong: isPlayed(option, step),
        }));
        snake.draw(canvas, states[step], { marks });
      },

      explain(step, panel) {
        const options = offered(step);
        panel.querySelectorAll(".options li").forEach((item, place) => showOption(item, options[place], step));
        const timeline = panel.querySelector(".timeline");
        timeline.parentElement.hidden = !latencies.length; // first, since a hidden canvas has no width to draw in
        if (latencies.length) drawTimeline(timeline, replay, step);
        return {
          apples: states[step].score,
          hunger: states[step].stepsSinceApple,
          latency: states[step].end ? "–" : `${latencies[step] ?? 0} ms`,
          lateSteps: Object.keys(late).filter((number) => number <= step).length,
          verdict: verdict(step),
          deadline: replay.deadlines.length && (states[step].end ? "–" : `${replay.deadlines[step]} ms`),
          said: Object.keys(said).length ? (said[step] ?? " ") : "",
        };
      },
    };
  };
})();
