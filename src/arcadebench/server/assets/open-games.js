// The live page. It asks only about the games on the screen, and draws seldom, since the games may share this machine.
(() => {
  "use strict";

  const LOOK_EVERY_MS = 500;
  const DRAW_EVERY_MS = 100;
  const CATCH_UP_S = 0.8;
  const NONE = "No run is under way. One appears here as soon as it starts.";
  const GONE = "The server is out of reach. This page goes on when it is back.";
  const OVER = "The command that showed this page has ended. `arcadebench serve` has the replays.";

  const element = (id) => document.getElementById(id);
  const copyOf = (id) => element(id).content.firstElementChild.cloneNode(true);
  const runs = new Map();
  const tiles = new Map();
  const watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) target.tile.isSeen = isIntersecting;
  }, { rootMargin: "200px" });

  function fill(root, texts) {
    for (const slot of root.querySelectorAll("[data-slot]")) {
      const text = texts[slot.dataset.slot];
      if (text !== undefined && slot.textContent !== text) slot.textContent = text;
    }
  }

  /** Moves only what is out of place, so that a reader's selection and scrolling stay. The rest leaves the page. */
  function arrange(parent, children) {
    for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
    children.forEach((child, place) => parent.children[place] === child || parent.insertBefore(child, parent.children[place]));
  }

  function newTile(id) {
    const card = copyOf("tile");
    card.tile = { card, canvas: card.querySelector("canvas"), version: "", frame: Infinity };
    watcher.observe(card);
    return tiles.set(id, card.tile).get(id);
  }

  async function showPicture(canvas, base64) {
    canvas.hidden = !base64;
    if (!base64) return;
    const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]));
    Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
  }

  function cardOf(game, run) {
    const tile = tiles.get(game.id) ?? newTile(game.id);
    const { card } = tile;
    card.dataset.state = game.state;
    Object.assign(card.querySelector("a"), { hidden: !game.replay, href: `${run.id}#${game.replay}` });
    fill(card, { ...game, ...(game.glimpse && { hidden: "", ...game.glimpse }) });
    if (game.glimpse) tile.version = game.version;
    if (!game.glimpse?.screen) return card;
    showPicture(card.querySelector(".request canvas"), game.glimpse.pictures[0]);
    const view = arcade[run.game].viewer(game.glimpse.screen);
    const frame = Math.min(tile.frame, view.frames);
    Object.assign(tile, { view, frame, drawn: null, rate: Math.max(view.rate, (view.frames - frame) / CATCH_UP_S) });
    return card;
  }

  function sectionOf(run) {
    const section = runs.get(run.id) ?? runs.set(run.id, copyOf("run")).get(run.id);
    section.dataset.state = run.state;
    fill(section.querySelector("header"), run);
    Object.assign(section.querySelector("header a"), { hidden: !run.games.some((game) => game.replay), href: run.id });
    arrange(section.querySelector(".tiles"), run.games.map((game) => cardOf(game, run)));
    return section;
  }

  function draw() {
    for (const tile of tiles.values()) {
      if (!tile.view || !tile.isSeen) continue;
      tile.frame = Math.min(tile.frame + (tile.rate * DRAW_EVERY_MS) / 1000, tile.view.frames);
      if (tile.drawn !== Math.floor(tile.frame)) tile.view.draw(tile.canvas, (tile.drawn = Math.floor(tile.frame)));
    }
  }

  function show(listed) {
    arrange(element("runs"), listed.map(sectionOf));
    return listed.length ? "" : NONE;
  }

  function whyGone() {
    const states = [...element("runs").children].map((section) => section.dataset.state);
    return states.length && states.every((state) => state === "finished" || state === "stopped") ? OVER : GONE;
  }

  async function look() {
    const next = new Promise((resume) => setTimeout(resume, LOOK_EVERY_MS));
    if (!document.hidden) {
      const seen = [...tiles].filter(([, tile]) => tile.isSeen).map(([id, tile]) => [id, tile.version]);
      const answer = fetch(`runs?${new URLSearchParams(seen)}`, { signal: AbortSignal.timeout(10000) });
      const listed = await answer.then((response) => (response.ok ? response.json() : null)).catch(() => null);
      const status = listed ? show(listed) : whyGone();
      element("runs").classList.toggle("is-gone", !listed);
      if (element("status").textContent !== status) element("status").textContent = status;
    }
    next.then(look);
  }

  addEventListener("arcade:redraw", () => tiles.forEach((tile) => (tile.drawn = null)));
  setInterval(draw, DRAW_EVERY_MS);
  look();
})();
