// A replay of Micro Mouse. Frame n is the robot after n steps, with the turn that drives it from there.
(() => {
  "use strict";

  const mouse = arcade.micromouse;
  const { fixed } = arcade;
  const LONG_WAIT_S = 1;
  const STOPS = { length: "cut off by the token limit", refusal: "refused", timeout: "timed out" };

  // A reply that the robot neither drove nor waited for is shown for one frame, so that it can be stepped to.
  const shownFrom = (turn) => turn.from ?? turn.step;
  const turnAt = (turns, step) => turns.findLast((turn) => (turn.from === null ? turn.step === step : turn.from <= step));

  function racer(states, frame) {
    const steps = Math.min(Math.floor(frame), states.length - 1);
    return { state: states[steps], trail: states, steps };
  }

  function showControls(panel, [throttle, steer, switches], state, c) {
    panel.querySelector("[data-control=throttle]").value = throttle;
    panel.querySelector("[data-control=steer]").value = steer;
    const lit = { drift: switches & c.DRIFT, brake: switches & c.BRAKE, reverse: switches & c.REVERSE, boost: state.boost };
    for (const lamp of panel.querySelectorAll("[data-lamp]")) lamp.classList.toggle("warning", lit[lamp.dataset.lamp] > 0);
  }

  // A turn is one exchange, or two if the first reply could not be read.
  function turnSlots(exchanges, timed, hasReasoning) {
    const joined = (part) => exchanges.map((each) => (each.retry ? "\n\n— the retry —\n" : "") + each[part]).join("");
    const remarks = exchanges.flatMap(({ seconds, stop }) => [!timed && seconds && `${seconds} s†`, STOPS[stop]]);
    return {
      request: joined("request"),
      reply: joined("reply") || (exchanges[0].stop === "timeout" ? "(none came in time)" : "(empty)"),
      reasoning: hasReasoning ? joined("reasoning") || "(none)" : "",
      driven: exchanges.at(-1).driven ?? `Nothing could be read, so ${timed ? "it drove nothing" : "the robot coasted"}.`,
      remarks: remarks.filter(Boolean).join(", "),
    };
  }

  function realTimeSlots(turn, turns, step, seconds) {
    const isWaiting = turn.waits.some(([from, to]) => from <= step && step < to);
    const pending = turns.findLast((each) => each.step <= step);
    const model = step >= pending.arrived ? "" : pending === turn ? " The model thinks." : ` The model thinks about reply ${pending.number}.`;
    return {
      doing: `The robot ${isWaiting ? "waits" : turn.started === null ? "drives its queue" : "drives this reply"}.${model}`,
      looked: `${seconds(turn.step)} s`,
      arrived: `${seconds(turn.arrived)} s`,
      started: turn.started === null ? "never" : `${seconds(turn.started)} s`,
      waited: `${seconds(turn.waits.reduce((sum, [from, to]) => sum + to - from, 0))} s`,
      queue: turn.queue || "(nothing)",
    };
  }

  /** Gives a function that draws the nth. See `packed_screenshots` in film.py. */
  function screenshotsOf({ side, palette, counts, changes }) {
    const bytes = Uint8Array.from(atob(changes), (letter) => letter.charCodeAt(0));
    const unpacked = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
    const indexes = new Uint8Array(side * side);
    const picture = new ImageData(side, side);
    const starts = counts.reduce((before, count) => [...before, before.at(-1) + count], [0]);
    let applied = 0;

    // Applying a screenshot's changes again takes them back.
    function toggle(words, number) {
      let place = 0;
      for (const word of words.subarray(starts[number], starts[number + 1])) indexes[(place += word >>> 8)] ^= word & 255;
    }

    return async (canvas, number) => {
      const words = new Uint32Array(await unpacked);
      if (applied === number + 1) return;
      while (applied <= number) toggle(words, applied++);
      while (applied > number + 1) toggle(words, --applied);
      for (let place = 0; place < indexes.length; place++) {
        for (let part = 0; part < 3; part++) picture.data[4 * place + part] = palette[3 * indexes[place] + part];
        picture.data[4 * place + 3] = 255;
      }
      Object.assign(canvas, { width: side, height: side }).getContext("2d").putImageData(picture, 0, 0);
      canvas.dataset.reply = number + 1;
    };
  }

  function marks(states, turns, timed, longWait) {
    const at = (some, moment = shownFrom) => some.map((turn) => [moment(turn)]);
    const hits = [...states.keys()].filter((step) => step && states[step].wallHits > states[step - 1].wallHits);
    const unread = turns.filter((turn) => turn.driven === null);
    const mishaps = [
      { label: "wall hit", tint: "apple", spans: hits.map((step) => [step]) },
      { label: "unreadable reply", tint: "ink", spans: at(unread.filter((turn) => turn.stop !== "timeout")) },
      { label: "timeout", tint: "mud-mark", spans: at(unread.filter((turn) => turn.stop === "timeout")) },
    ].map((mark) => ({ ...mark, mishap: true }));
    if (!timed) return mishaps;
    const queues = turns.filter((turn) => turn.queuedSteps).map((turn) => [turn.step, turn.step + turn.queuedSteps]);
    const waits = turns.flatMap((turn) => turn.waits);
    return [
      { label: "looked", tint: "rival", spans: at(turns, (turn) => turn.step) },
      { label: "queued", tint: "ice-mark", spans: queues },
      { label: "reply arrived", tint: "snake", spans: at(turns.filter((turn) => turn.stop !== "timeout"), (turn) => turn.arrived) },
      { label: "waiting", tint: "pad-mark", spans: waits },
      { label: "long wait", tint: "mouse", mishap: true, spans: waits.filter(([from, to]) => to - from >= longWait) },
      ...mishaps,
    ];
  }

  mouse.viewer = ({ constants: c, maze, tape, botTape, ending, system, map, turns, screenshots }) => {
    const run = mouse.replay(maze, tape, c);
    const bot = botTape && mouse.replay(maze, botTape, c);
    const inputs = mouse.decodeTape(tape);
    const timed = turns.some((turn) => turn.waits);
    const seconds = (steps) => fixed(steps / c.STEPS_PER_SECOND, 2);
    const showScreenshot = screenshots && screenshotsOf(screenshots);
    const hasReasoning = turns.some((turn) => turn.reasoning);
    const eachSecond = [...inputs.keys()].filter((step) => step % c.STEPS_PER_SECOND === 0);

    function verdict(step, turn) {
      if (step === run.steps) return run.reached ? `At the dock in ${seconds(step)} s` : ending;
      if (!turn) return "This player steers every step, and is asked nothing";
      return `Reply ${turn.number} of ${turns.at(-1).number}${turn.retry ? ", after a retry" : ""}`;
    }

    return {
      frames: run.steps,
      rate: c.STEPS_PER_SECOND,
      stops: turns.length ? turns.map(shownFrom).sort((one, other) => one - other) : eachSecond,
      marks: marks(run.states, turns, timed, LONG_WAIT_S * c.STEPS_PER_SECOND),
      clock: (step) => `${seconds(step)} of ${seconds(run.steps)} s`,

      draw(canvas, frame) {
        const ghosts = bot ? [{ ...racer(bot.states, frame), ghost: true }] : [];
        mouse.draw(canvas, maze, [...ghosts, racer(run.states, frame)], { withRulers: true });
      },

      explain(step, panel) {
        const state = run.states[step];
        const turn = turnAt(turns, step);
        if (showScreenshot) showScreenshot(panel.querySelector(".screenshot"), turns.indexOf(turn));
        showControls(panel, inputs[step] ?? [0, 0, 0], state, c);
        return {
          speed: fixed(state.speed, 2),
          charge: `${Math.round(100 * Math.abs(state.charge))}%`,
          hits: state.wallHits,
          ghost: bot && `${seconds(bot.steps)} s`,
          verdict: verdict(step, turn),
          system,
          map,
          screenshot: Boolean(screenshots),
          ...(turn && turnSlots(turns.filter((each) => each.number === turn.number), timed, hasReasoning)),
          ...(timed && realTimeSlots(turn, turns, step, seconds)),
          ...(step === run.steps && { doing: "" }),
        };
      },
    };
  };
})();
