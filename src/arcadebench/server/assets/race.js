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
  const DOUBLE_CLICK_MS = 600;
  const WARN_S = 120;
  const STOPS = { dealing: "Cancel", countdown: "Cancel", playing: "Give up" };
  const NOT_STARTED = Symbol("not started");

  const { server, play, live: { tell, refresh, verdict } } = arcade;
  const element = (id) => document.getElementById(id);
  const [race, stage] = [element("race"), element("stage")];
  const { game, course } = race.dataset;
  // A ranked try's order is kept from before it is sent until its first step. Only with it can the try be picked up.
  const UNSTARTED = `unstarted ${game}/${course}`;
  let match = play.begin(JSON.parse(element("scene").textContent), null);
  let mode = "practice"; // Enter never spends a ranked try that was not asked for
  let stopping = new AbortController();
  let clicked = -Infinity;

  function enter(phase) {
    race.dataset.phase = phase;
    element("choices").inert = phase !== "menu";
    element("stop").textContent = STOPS[phase] ?? "";
    if (phase !== "menu") return;
    for (const note of race.querySelectorAll("[data-waiting]")) {
      note.firstElementChild.hidden = note.dataset.waiting === server.kept(UNSTARTED)?.request;
    }
    const choice = element("opponent");
    const remembered = server.kept(`opponent ${game}`);
    if (choice && [...choice.options].some((option) => option.value === remembered)) choice.value = remembered;
    const button = race.querySelector(`[data-start="${mode}"]`) ?? race.querySelector("[data-start]");
    button?.focus({ preventScroll: true });
  }

  /** On a small screen the menu is taller than the window, and the status matters most. */
  function showMenu() {
    for (const id of ["menu", "headline", "status"]) element(id).scrollIntoView({ block: "nearest" });
  }

  /** Resolves with the match's ending, with null if the person gives up, or with NOT_STARTED if they leave before. */
  function run(expires, begin) {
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
      if (count <= 0 && race.dataset.phase !== "playing" && !begin()) return stopping.abort();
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
        resolve(race.dataset.phase === "playing" ? ending : NOT_STARTED);
      }
      function frame() {
        if (signal.aborted) return;
        // A hidden tab pauses the game, and not the deal's life.
        const seconds = Math.floor((expires - Date.now()) / 1000);
        if (seconds < 0) return end({ headline: "Expired", remark: "This game was paused for too long to count." });
        if (seconds < WARN_S) tell(`This game expires in ${seconds}\u00a0s.`, true);
        advance(performance.now());
        if (match.ending()) end(match.ending());
        else requestAnimationFrame(frame);
      }
      stopping.signal.addEventListener("abort", () => end(null), { signal });
      frame();
    });
  }

  async function handIn(hand, ending, expires) {
    Object.assign(element("headline"), { textContent: ending?.headline ?? "You gave up", hidden: false });
    tell(ending?.inputs ? "Verifying…" : (ending?.remark ?? ""));
    showMenu();
    if (!ending?.inputs) {
      const told = server.deliver(`${game}/give-up/${hand.deal}`, {}).then(() => true);
      if (!(await Promise.race([told, server.pause(2000)]))) told.then(() => refresh(), () => {});
      return null;
    }
    const deadline = new Date(expires).toLocaleTimeString([], { timeStyle: "short" });
    function onTrouble(why) {
      const isFirst = element("status").className !== "problem";
      tell(`${why} Your game is kept, and is being sent again. It must arrive by ${deadline}.`, true);
      if (isFirst) showMenu();
    }
    const taken = await server.deliver(`${game}/finish/${hand.deal}`, { inputs: ending.inputs }, onTrouble).catch((error) => {
      throw new Error(`Your game was not taken. ${error.message}`);
    });
    tell(`${ending.remark} ${verdict(taken)}`);
    element("help").open = false;
    return taken.entry;
  }

  /** Gives the order and its hand, which is null if the wait was cancelled. */
  async function ask(isLimited) {
    const earlier = isLimited && server.kept(UNSTARTED);
    const order = earlier || { request: server.newRequest(), ranked: mode === "ranked", opponent: element("opponent").value };
    if (isLimited) server.keep(UNSTARTED, order);
    const onTrouble = (why) => tell(`${why} Trying again…`, true);
    try {
      return [order, await server.insist(`${game}/deal/${course}`, order, onTrouble, stopping.signal)];
    } catch (refusal) {
      if (!earlier || refusal.status !== 409) throw refusal;
      server.keep(UNSTARTED, null); // it was given up from elsewhere
      return ask(isLimited);
    }
  }

  /** The page counts the try itself, since the server may be out of reach when the game ends. */
  function spendTry() {
    server.keep(UNSTARTED, null);
    const button = race.querySelector("[data-left]");
    if (button && --button.dataset.left) button.textContent = `Ranked try (${button.dataset.left} left)`;
    else button?.remove();
  }

  async function playOnce() {
    const isLimited = mode === "ranked" && "limited" in race.dataset;
    const notStarted = () => tell(isLimited ? "Cancelled. No try was spent." : "Cancelled.");
    stopping = new AbortController();
    element("headline").hidden = true;
    element("mode").textContent = "";
    tell("Dealing…");
    enter("dealing");
    showMenu();
    const [order, hand] = await ask(isLimited);
    if (!hand || stopping.signal.aborted) return notStarted();
    const expires = Date.now() + 1000 * hand.life_s;
    match = play.begin(hand.scene, hand.opponent);
    element("mode").textContent = hand.ranked ? "This one counts" : "Practice";
    tell("");
    enter("countdown");
    stage.focus({ preventScroll: true });
    stage.scrollIntoView({ block: "nearest" });
    const ending = await run(expires, () => {
      if (isLimited && server.kept(UNSTARTED)?.request !== order.request) return false; // another tab has started it
      if (isLimited) spendTry();
      server.deliver(`${game}/start/${hand.deal}`, {}).catch(() => {}); // handing in would meet the same refusal
      enter("playing");
      return true;
    });
    enter("saving");
    match.draw(1);
    if (ending === NOT_STARTED) return notStarted();
    const [entry] = await Promise.all([handIn(hand, ending, expires), server.pause(ending ? SETTLE_MS : 0)]);
    return entry;
  }

  /** Buttons take each other's places, so the second half of a double click must not count. */
  race.addEventListener("click", async ({ target }) => {
    const { start, forfeit } = target.dataset;
    if (!(start || forfeit || target.id === "stop") || performance.now() - clicked < DOUBLE_CLICK_MS) return;
    clicked = performance.now();
    if (target.id === "stop") return stopping.abort();
    if (race.dataset.phase !== "menu") return;
    mode = start ?? mode;
    const doing = start ? playOnce() : server.once(`${game}/give-up/${forfeit}`, {}).then(() => null);
    const entry = await doing.catch((error) => tell(server.reason(error), true));
    enter("saving");
    await refresh(entry);
    if (race.querySelector('[data-start="practice"]')) mode = "practice";
    enter("menu");
    showMenu();
  });
  race.addEventListener("change", ({ target }) => target.id === "opponent" && server.keep(`opponent ${game}`, target.value));
  addEventListener("keydown", (event) => event.code === "Escape" && stopping.abort());
  addEventListener("pagehide", () => stopping.abort());
  addEventListener("arcade:refreshed", () => race.dataset.phase === "menu" && enter("menu"));
  // A key that is still held from the game must not scroll the page away from the result.
  addEventListener("keydown", (event) => {
    if (event.repeat && /^(Arrow|Space)/.test(event.code) && event.target.matches("#stage, [data-start]")) {
      event.preventDefault();
    }
  });
  addEventListener("arcade:redraw", () => match.draw(1));

  match.draw(1);
  enter("menu");
})();
