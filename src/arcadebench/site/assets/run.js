// A run's page. The address names the game, and may name a frame: #BOARD or #BOARD@FRAME.
(() => {
  "use strict";

  const [viewer, choice, scrub, play, back, forward, speed, clock, moment, trouble] =
    "viewer choice scrub play back forward speed clock moment trouble".split(" ").map((id) => document.getElementById(id));
  const panel = viewer.querySelector(".panel");
  const player = new arcade.Player(viewer.dataset.game, viewer.querySelector(".screen canvas"), show);

  // Text that has not changed is left alone, so that it can be selected and scrolled during play.
  function write(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  function show() {
    const { view } = player;
    const frame = Math.floor(player.frame);
    const slots = view.explain(frame, panel);
    for (const slot of panel.querySelectorAll("[data-slot]")) write(slot, String(slots[slot.dataset.slot] ?? ""));
    for (const part of panel.querySelectorAll("[data-with]")) part.hidden = !slots[part.dataset.with];
    write(play, player.playing ? "Pause" : player.ended ? "Again" : "Play");
    write(clock, view.clock(frame));
    Object.assign(scrub, { max: view.frames, value: frame, ariaValueText: clock.textContent });
    moment.setAttribute("href", `#${choice.value}@${frame}`);
  }

  function complain(text) {
    Object.assign(trouble, { textContent: text, hidden: !text });
  }

  async function open() {
    const [board, frame] = location.hash.slice(1).split("@");
    const named = [...choice.options].find((option) => option.value === board);
    if (!named && player.view) return; // some other place on the page
    const option = named ?? choice.options[0];
    option.selected = true;
    complain(board && !named ? "This run has no such game, so here is its first." : "");
    for (const row of document.querySelectorAll("[data-board]")) row.ariaCurrent = row.dataset.board === option.value;
    try {
      if (!(await player.load(option.dataset.script))) return;
    } catch {
      player.pause();
      complain("This replay could not be loaded. Its file may be missing from the site.");
      return;
    }
    if (frame) player.pause(parseInt(frame, 10) || 0);
    else player.autoplay();
  }

  function stepBy(direction) {
    const stops = [0, ...(player.view?.stops ?? []), player.view?.frames];
    const ahead = (stop) => (stop - player.frame) * direction > 0;
    player.pause(direction > 0 ? stops.find(ahead) : stops.findLast(ahead));
  }

  play.addEventListener("click", () => player.toggle());
  back.addEventListener("click", () => stepBy(-1));
  forward.addEventListener("click", () => stepBy(1));
  scrub.addEventListener("input", () => player.pause(scrub.valueAsNumber));
  speed.addEventListener("change", () => (player.speed = Number(speed.value)));
  choice.addEventListener("change", () => (location.hash = choice.value));
  document.getElementById("games").addEventListener("click", ({ target }) => {
    if (!target.closest("a")) return;
    viewer.scrollIntoView();
    play.focus({ preventScroll: true });
  });
  addEventListener("keydown", (event) => {
    const isTaken = event.target.closest(event.key === " " ? "button, select, summary" : "select, input, pre, .scroller");
    const action = { " ": () => player.toggle(), ArrowLeft: () => stepBy(-1), ArrowRight: () => stepBy(1) }[event.key];
    if (!action || isTaken || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
  addEventListener("hashchange", open);
  player.speed = Number(speed.value); // a browser may have restored it
  open();
})();
