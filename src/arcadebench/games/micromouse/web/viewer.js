// A replay of Micro Mouse. Frame n is the robot after n steps, with the turn that drives it from there.
(() => {
  "use strict";

  const mouse = arcade.micromouse;
  const STOPS = { length: "cut off by the token limit", refusal: "refused" };
  const ENDINGS = { clock: "Out of time", replies: "Out of replies" };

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
  function turnSlots(exchanges) {
    const joined = (part) => exchanges.map((each) => (each.retry ? "\n\n— the retry —\n" : "") + each[part]).join("");
    const remarks = exchanges.flatMap(({ seconds, stop }) => [seconds && `${seconds} s†`, STOPS[stop]]);
    return {
      request: joined("request"),
      reply: joined("reply") || "(empty)",
      reasoning: exchanges.some((each) => each.reasoning) ? joined("reasoning") : "",
      driven: exchanges.at(-1).driven ?? "Nothing could be read, so the robot coasted.",
      remarks: remarks.filter(Boolean).join(", "),
    };
  }

  mouse.viewer = ({ constants: c, maze, tape, botTape, end, system, map, turns }) => {
    const run = mouse.replay(maze, tape, c);
    const bot = botTape && mouse.replay(maze, botTape, c);
    const inputs = mouse.decodeTape(tape);
    const seconds = (steps) => (steps / c.STEPS_PER_SECOND).toFixed(2);
    const eachSecond = [...inputs.keys()].filter((step) => step % c.STEPS_PER_SECOND === 0);

    function verdict(step, turn) {
      if (step === run.steps) return run.reached ? `At the dock in ${seconds(step)} s` : ENDINGS[end];
      if (!turn) return "This player steers every step, and is asked nothing";
      return `Reply ${turn.number} of ${turns.at(-1).number}${turn.retry ? ", after a retry" : ""}`;
    }

    return {
      frames: run.steps,
      rate: c.STEPS_PER_SECOND,
      stops: turns.length ? turns.map((turn) => turn.step) : eachSecond,
      clock: (step) => `${seconds(step)} of ${seconds(run.steps)} s`,

      draw(canvas, frame) {
        const ghosts = bot ? [{ ...racer(bot.states, frame), ghost: true }] : [];
        mouse.draw(canvas, maze, [...ghosts, racer(run.states, frame)]);
      },

      explain(step, panel) {
        const state = run.states[step];
        const turn = turns.findLast((each) => each.step <= step);
        showControls(panel, inputs[step] ?? [0, 0, 0], state, c);
        return {
          speed: state.speed.toFixed(2),
          charge: `${Math.round(100 * Math.abs(state.charge))}%`,
          hits: state.wallHits,
          ghost: bot && `${seconds(bot.steps)} s`,
          verdict: verdict(step, turn),
          system,
          map,
          ...(turn && turnSlots(turns.filter((each) => each.number === turn.number))),
        };
      },
    };
  };
})();
