// Follows the empty replay that stands in for a hidden one on the leaderboards' pages, and says why it is empty.
(() => {
  "use strict";

  const { src, why } = document.currentScript;
  for (const asker of document.querySelectorAll("[data-script]")) {
    if (new URL(asker.dataset.script, location.href).href !== src) continue;
    const screen = asker.closest("[data-game]").querySelector("canvas").parentElement;
    const note = screen.appendChild(document.createElement("span"));
    note.className = "pill warning";
    note.textContent = why;
    note.style.cssText = "position: absolute; inset: auto 8% 45%; padding: 0.4em; font-size: 0.8rem; text-align: center";
    screen.style.position = "relative";
    addEventListener("hashchange", () => note.remove(), { once: true });
  }
})();
