// A run's page. The address names the game, and may name a frame: #BOARD or #BOARD@FRAME.
(() => {
  "use strict";

  const [viewer, choice, scrub, marks, lanes, play, back, forward, earlier, later, speed, clock, moment, trouble, loading, retry, found] =
    "viewer choice scrub marks lanes play back forward earlier later speed clock moment trouble loading retry found"
      .split(" ")
      .map((id) => document.getElementById(id));
  const panel = viewer.querySelector(".panel");
  const player = new arcade.Player(viewer.dataset.game, viewer.querySelector(".screen canvas"), show);
  const LANE_PX = 8;
  const LINK_LABEL = moment.textContent;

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
    const link = `#${choice.value}@${frame}`;
    for (const finding of found.querySelectorAll("a")) finding.ariaCurrent = finding.hash === link;
    if (moment.hash !== link) write(moment, LINK_LABEL);
    moment.setAttribute("href", link);
  }

  function showMarks({ frames, marks: kinds = [] }) {
    const present = kinds.filter((kind) => kind.spans.length);
    const percent = (frame) => `${(100 * Math.min(frame, frames)) / frames}%`;
    marks.setAttribute("height", present.length * LANE_PX);
    present.forEach(({ label, tint, spans }, lane) => {
      for (const [from, to = from] of spans) {
        const rect = marks.appendChild(document.createElementNS(marks.namespaceURI, "rect"));
        const shape = { x: percent(from), width: percent(Math.max(Math.min(to, frames) - from, frames / 500)), y: lane * LANE_PX + 2, height: LANE_PX - 4 };
        for (const [name, value] of Object.entries(shape)) rect.setAttribute(name, value);
        rect.style.color = `var(--${tint})`;
      }
      const item = Object.assign(document.createElement("li"), { textContent: `${label} (${spans.length})` });
      lanes.appendChild(item).style.setProperty("--tint", `var(--${tint})`);
    });
    earlier.disabled = later.disabled = !mishaps().length;
  }

  function complain(text) {
    Object.assign(trouble, { textContent: text, hidden: !text });
  }

  /** Until a replay is ready, nothing of the last one shows. */
  function enter(state) {
    viewer.dataset.state = state;
    viewer.querySelector(".transport").disabled = state !== "ready";
    retry.hidden = state !== "failed";
    write(loading, state === "loading" ? "Loading the replay…" : "");
    for (const part of [marks, lanes, clock]) part.replaceChildren();
  }

  async function open() {
    const [board, frame] = location.hash.slice(1).split(/@|%40/);
    if (player.view && document.getElementById(board)) return; // some other place on the page
    const named = [...choice.options].find((option) => option.value === board);
    const option = named ?? choice.options[0];
    option.selected = true;
    complain(board && !named ? "This run has no such game, so here is its first." : "");
    for (const row of document.querySelectorAll("[data-board]")) row.ariaCurrent = row.dataset.board === option.value;
    const findings = [...document.querySelectorAll("#findings [aria-current=true] a")];
    found.replaceChildren(...findings.map(() => document.createElement("li")));
    findings.forEach((finding, place) => found.children[place].append(finding.cloneNode(true)));
    enter("loading");
    try {
      if (!(await player.load(option.dataset.script))) return;
    } catch {
      enter("failed");
      complain("This replay could not be loaded. The network may be down, or its file may be missing from the site.");
      return;
    }
    enter("ready");
    showMarks(player.view);
    player.pause(parseInt(frame, 10) || 0);
    if (!frame) player.autoplay();
  }

  function decisions() {
    return [0, ...player.view.stops, player.view.frames];
  }

  function mishaps() {
    const kinds = (player.view.marks ?? []).filter((kind) => kind.mishap);
    return kinds.flatMap((kind) => kind.spans.map(([from]) => from)).sort((one, other) => one - other);
  }

  function stepBy(direction, stops) {
    if (!player.view) return;
    const ahead = (stop) => (stop - player.frame) * direction > 0;
    player.pause(direction > 0 ? stops().find(ahead) : stops().findLast(ahead));
  }

  async function copyLink(event) {
    event.preventDefault();
    player.pause();
    history.replaceState(history.state, "", moment.href);
    try {
      await navigator.clipboard.writeText(moment.href);
      write(moment, "Link copied");
    } catch {
      write(moment, "Copy the address bar"); // a page served over plain http has no clipboard
    }
  }

  // These keys work the replay wherever the focus is, unless they would press it, unfold it or scroll it sideways.
  function press(event) {
    const { key, target } = event;
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const scrolls = target.matches("pre, .scroller") && target.scrollWidth > target.clientWidth;
    if (!((key === " " && !target.matches("button, summary")) || (direction && !scrolls)) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (direction) stepBy(direction, event.shiftKey ? mishaps : decisions);
    else player.toggle();
  }

  play.addEventListener("click", () => player.toggle());
  back.addEventListener("click", () => stepBy(-1, decisions));
  forward.addEventListener("click", () => stepBy(1, decisions));
  earlier.addEventListener("click", () => stepBy(-1, mishaps));
  later.addEventListener("click", () => stepBy(1, mishaps));
  retry.addEventListener("click", open);
  moment.addEventListener("click", copyLink);
  scrub.addEventListener("input", () => player.pause(scrub.valueAsNumber));
  speed.addEventListener("change", () => (player.speed = Number(speed.value)));
  choice.addEventListener("change", () => (location.hash = choice.value));
  addEventListener("click", ({ target }) => {
    const link = target.closest("#games a, #findings a, #found a");
    if (!link) return;
    if (link.hash === location.hash) open(); // the address will not change
    viewer.scrollIntoView();
    viewer.focus({ preventScroll: true });
  });
  addEventListener("keydown", press);
  addEventListener("hashchange", open);
  player.speed = Number(speed.value); // a browser may have restored it
  open();
})();
