// A person plays Snake beside an AI. See the server's race.js for what it expects of this.
(() => {
  "use strict";

  const { snake } = arcade;
  const WAYS = ["up", "right", "down", "left"];
  const STARVE_STEPS = 150;
  const QUEUED_TURNS = 2;
  const SLIDE_SHARE = 0.4; // of a step: the head then rests, so it is plain in which cell a turn will come
  const ENDS = {
    wall: "You hit the wall.",
    body: "You ran into yourself.",
    starved: "You starved.",
    steps: "You lasted to the final step.",
    full: "You filled the board.",
  };

  const element = (id) => document.getElementById(id);
  const apples = (count) => `${count} ${count === 1 ? "apple" : "apples"}`;

  function drawStep(id, states, step, progress, { tint, heading } = {}) {
    const at = Math.min(step, states.length - 1);
    const slide = at < step ? 1 : Math.min(progress / SLIDE_SHARE, 1);
    const shown = { ...states[at], heading: heading ?? states[at].heading };
    snake.draw(element(id), shown, { previous: states[at - 1], progress: slide * (2 - slide), tint });
    return states[at];
  }

  function drawOwn(states, step, progress, heading) {
    const state = drawStep("screen", states, step, progress, { heading });
    element("apples").textContent = state.score;
    element("step").textContent = state.steps;
    element("hunger").textContent = STARVE_STEPS - state.stepsSinceApple;
  }

  function begin({ seed }, opponent) {
    const states = [snake.start(seed)];
    const rival = snake.replay(seed, opponent?.inputs ?? "");
    const turns = []; // headings, for the coming steps
    let moves = "";
    if (opponent) element("rival-name").textContent = `Apples of ${opponent.name}`;

    return {
      press(names) {
        for (const heading of names.map((name) => WAYS.indexOf(name.replace("swipe-", "")))) {
          const isTurn = heading >= 0 && (heading + (turns.at(-1) ?? states.at(-1).heading)) % 2 === 1;
          if (isTurn && turns.length < QUEUED_TURNS) turns.push(heading);
        }
      },
      step() {
        const state = states.at(-1);
        const move = snake.moveTowards(state, WAYS[turns.shift() ?? state.heading]);
        moves += move[0];
        states.push(snake.step(state, move));
      },
      draw(progress) {
        const isOver = states.at(-1).end;
        // The eyes turn at once, which shows that a press was heard.
        drawOwn(states, moves.length, progress, isOver ? undefined : turns[0]);
        const theirs = drawStep("rival-screen", rival, isOver ? Infinity : moves.length, progress, { tint: "rival" });
        element("rival-apples").textContent = theirs.score;
        element("rival-step").textContent = theirs.end ? `ended at ${theirs.steps}` : theirs.steps;
      },
      ending() {
        const { end, score } = states.at(-1);
        if (!end) return null;
        if (!opponent) return { headline: apples(score), remark: ENDS[end], inputs: moves };
        const soFar = rival[Math.min(moves.length, rival.length - 1)].score;
        const theirs = soFar < opponent.score ? `had ${soFar} by then, and ended on` : "ended on";
        return { headline: apples(score), remark: `${ENDS[end]} ${opponent.name} ${theirs} ${opponent.score}.`, inputs: moves };
      },
    };
  }

  function replay({ seed }, moves) {
    const states = snake.replay(seed, moves);
    return { steps: moves.length, draw: (step, progress) => drawOwn(states, step, progress) };
  }

  arcade.play = { stepMs: snake.TICK_MS, begin, replay };
})();
