// The live page. It asks only about the games on the screen, and draws seldom, since the games may share this machine.
(() => {
  "use strict";

  const LOOK_EVERY_MS = 500;
  const DRAW_EVERY_MS = 100;
  const CATCH_UP_S = 0.8;
  const NONE = "No game is under way. One appears here as soon as a run starts it.";
  const GONE = "The server is out of reach. This page goes on when it is back. If the run is over, `arcadebench serve` has its replays.";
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

  function newTile(id, game) {
    if (!runs.has(game.run)) {
      runs.set(game.run, element("runs").appendChild(copyOf("run")));
      fill(runs.get(game.run), game);
    }
    const card = runs.get(game.run).querySelector(".tiles").appendChild(copyOf("tile"));
    card.querySelector("a").href = id;
    card.tile = { card, canvas: card.querySelector("canvas"), version: "", frame: Infinity };
    watcher.observe(card);
    return tiles.set(id, card.tile).get(id);
  }

  function update(tile, game) {
    tile.card.dataset.state = game.state;
    tile.card.querySelector("a").hidden = game.state !== "finished";
    fill(tile.card, { ...game, ...(game.glimpse && { hidden: "", ...game.glimpse }) });
    if (game.glimpse) tile.version = game.version;
    if (!game.glimpse?.screen) return;
    const view = arcade[game.game].viewer(game.glimpse.screen);
    const frame = Math.min(tile.frame, view.frames);
    Object.assign(tile, { view, frame, drawn: null, rate: Math.max(view.rate, (view.frames - frame) / CATCH_UP_S) });
  }

  function draw() {
    for (const tile of tiles.values()) {
      if (!tile.view || !tile.isSeen) continue;
      tile.frame = Math.min(tile.frame + (tile.rate * DRAW_EVERY_MS) / 1000, tile.view.frames);
      if (tile.drawn !== Math.floor(tile.frame)) tile.view.draw(tile.canvas, (tile.drawn = Math.floor(tile.frame)));
    }
  }

  function show(games) {
    for (const [id, game] of Object.entries(games)) update(tiles.get(id) ?? newTile(id, game), game);
    for (const [id, { card }] of tiles) {
      if (id in games || card.dataset.state === "finished") continue;
      watcher.unobserve(card);
      tiles.delete(id);
      card.remove();
    }
    for (const section of runs.values()) section.hidden = !section.querySelector(".tile");
    const left = Object.values(games).filter((game) => game.state !== "finished").length;
    return left ? `${left} unfinished ${left === 1 ? "game" : "games"}. Only a finished game counts for a score.` : NONE;
  }

  async function look() {
    const next = new Promise((resume) => setTimeout(resume, LOOK_EVERY_MS));
    if (!document.hidden) {
      const seen = [...tiles].filter(([, tile]) => tile.isSeen).map(([id, tile]) => [id, tile.version]);
      const answer = fetch(`games?${new URLSearchParams(seen)}`, { signal: AbortSignal.timeout(10000) });
      const games = await answer.then((response) => (response.ok ? response.json() : null)).catch(() => null);
      const status = games ? show(games) : GONE;
      if (element("status").textContent !== status) element("status").textContent = status;
    }
    next.then(look);
  }

  addEventListener("arcade:redraw", () => tiles.forEach((tile) => (tile.drawn = null)));
  setInterval(draw, DRAW_EVERY_MS);
  look();
})();
