// One game after another: the deal, the countdown, fixed steps at any frame rate, and handing in the inputs.
//
// A game's play.js sets `arcade.play` to { stepMs, begin(scene, opponent), replay(scene, inputs) }. `begin` gives
//   press(names)     buttons that just went down, also between steps and during the countdown
//   step(held)       one step, with the names that are held, latest last
//   draw(progress)   progress is the share of a step since the last one
//   ending()         null during play, then { headline, remark, inputs }, with no inputs if there is nothing to hand in
// and `replay` gives { steps, draw(step, progress) }.
(() => {
  "use strict";

  const COUNT_FROM = 3;
  const COUNT_MS = 700;
  const LONGEST_FRAME_MS = 500; // past this the game waits, so a stalled or hidden page does not crash the player
  const SETTLE_MS = 900; // keys and taps that were meant for the game must not start the next one

  const { server, play } = arcade;
  const element = (id) => document.getElementById(id);
  const [race, stage] = [element("race"), element("stage")];
  const { game, course } = race.dataset;
  const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
  let match = play.begin(JSON.parse(element("scene").textContent), null);
  let mode = "practice"; // Enter never spends a ranked try that was not asked for

  function tell(text, isProblem = false) {
    Object.assign(element("status"), { textContent: text, className: isProblem ? "problem" : "muted" });
  }

  function enter(phase) {
    race.dataset.phase = phase;
    element("choices").inert = phase !== "menu";
    if (phase !== "menu") return;
    const choice = element("opponent");
    const remembered = server.stored((storage) => storage.getItem(`opponent ${game}`));
    if (choice && [...choice.options].some((option) => option.value === remembered)) choice.value = remembered;
    const button = race.querySelector(`[data-start="${mode}"]`) ?? race.querySelector("[data-start]");
    button?.focus({ preventScroll: true });
  }

  /** Brings the boards and the tries left up to date. If that fails, the old ones stay. */
  async function refresh(entry) {
    const address = new URL(location.href);
    address.searchParams.set("entry", entry ?? "");
    const response = await fetch(address, { signal: AbortSignal.timeout(5000) }).catch(() => null);
    const fresh = new DOMParser().parseFromString(await response?.text().catch(() => ""), "text/html");
    for (const part of fresh.querySelectorAll("[data-live]")) element(part.id).replaceChildren(...part.childNodes);
  }

  /** Resolves with the match's ending, or with null if the person gives up. */
  function run() {
    const listening = new AbortController();
    const { signal } = listening;
    const read = arcade.controls.listen(stage, signal);
    let last = performance.now();
    let start = last + COUNT_FROM * COUNT_MS;
    let steps = 0;

    function advance(now) {
      start += Math.max(now - last - LONGEST_FRAME_MS, 0);
      last = now;
      const count = Math.ceil((start - now) / COUNT_MS);
      const shown = count > 0 ? String(Math.min(count, COUNT_FROM)) : "";
      if (element("countdown").textContent !== shown) element("countdown").textContent = shown;
      if (count <= 0 && race.dataset.phase !== "playing") enter("playing");
      while (!match.ending() && start + (steps + 1) * play.stepMs <= now) {
        steps += 1;
        const { pressed, held } = read(start + steps * play.stepMs);
        match.press(pressed);
        match.step(held);
      }
      // A slow step can show a press before it acts on it. A quick one would lose the shortest taps that way.
      if (count > 0 || play.stepMs > 50) match.press(read(now).pressed);
      match.draw(match.ending() ? 1 : Math.max((now - start) / play.stepMs - steps, 0));
    }

    return new Promise((resolve) => {
      function end(ending) {
        listening.abort();
        element("countdown").textContent = "";
        resolve(ending);
      }
      function frame() {
        if (signal.aborted) return;
        advance(performance.now());
        if (match.ending()) end(match.ending());
        else requestAnimationFrame(frame);
      }
      addEventListener("keydown", (event) => event.code === "Escape" && end(null), { signal });
      addEventListener("pagehide", () => end(null), { signal });
      element("give-up").addEventListener("click", () => end(null), { signal });
      frame();
    });
  }

  async function handIn(hand, ending) {
    Object.assign(element("headline"), { textContent: ending?.headline ?? "You gave up", hidden: false });
    if (!ending?.inputs) {
      tell(ending?.remark ?? "");
      await Promise.race([server.deliver(`${game}/give-up/${hand.deal}`, {}), pause(2000)]);
      return null;
    }
    tell("Verifying…");
    const onTrouble = (why) => tell(`${why} Your game is kept, and is being sent again…`, true);
    const taken = await server.deliver(`${game}/finish/${hand.deal}`, { inputs: ending.inputs }, onTrouble);
    tell(`${ending.remark} ${taken.ranked ? "Verified and saved." : "Verified. Practice does not rank."}`);
    element("help").open = false;
    return taken.entry;
  }

  async function playOnce() {
    const request = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const order = { request, ranked: mode === "ranked", opponent: element("opponent").value };
    element("headline").hidden = true;
    tell("Dealing…");
    const hand = await server.insist(`${game}/deal/${course}`, order, (why) => tell(`${why} Trying again…`, true));
    match = play.begin(hand.scene, hand.opponent);
    element("mode").textContent = hand.ranked ? "This one counts" : "Practice";
    tell("");
    enter("countdown");
    stage.focus({ preventScroll: true });
    stage.scrollIntoView({ block: "nearest" });
    const ending = await run();
    enter("waiting");
    const [entry] = await Promise.all([handIn(hand, ending), pause(ending ? SETTLE_MS : 0)]);
    return entry;
  }

  race.addEventListener("click", async ({ target }) => {
    if (!target.dataset.start || race.dataset.phase !== "menu") return;
    mode = target.dataset.start;
    enter("waiting");
    await refresh(await playOnce().catch((error) => tell(server.reason(error), true)));
    if (race.querySelector('[data-start="practice"]')) mode = "practice";
    enter("menu");
    element("menu").scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
  race.addEventListener("change", ({ target }) => {
    if (target.id === "opponent") server.stored((storage) => storage.setItem(`opponent ${game}`, target.value));
  });
  // A key that is still held from the game must not scroll the page away from the result.
  addEventListener("keydown", (event) => {
    if (event.repeat && /^(Arrow|Space)/.test(event.code) && event.target.matches("#stage, [data-start]")) {
      event.preventDefault();
    }
  });
  addEventListener("arcade:redraw", () => match.draw(1));

  match.draw(1);
  enter("menu");
  server.leftOver.then(async (sent) => {
    const entry = sent.findLast(({ value }) => value?.entry)?.value.entry;
    if (!sent.length || race.dataset.phase !== "menu") return;
    await refresh(entry);
    if (race.dataset.phase !== "menu") return;
    const refusal = sent.find(({ reason }) => reason)?.reason;
    if (refusal) tell(`Your last game was not taken. ${refusal.message}`, true);
    else if (entry) tell("Your last game has now been verified and saved.");
    enter("menu");
  });
})();
