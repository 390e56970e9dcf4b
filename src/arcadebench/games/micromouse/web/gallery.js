// Draws each maze of the gallery as it comes near the screen.
(() => {
  "use strict";

  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        arcade.micromouse.draw(target, JSON.parse(target.dataset.maze));
        watcher.unobserve(target);
      }
    },
    { rootMargin: "100%" },
  );
  const watchAll = () => document.querySelectorAll("[data-maze]").forEach((canvas) => watcher.observe(canvas));

  addEventListener("arcade:redraw", watchAll);
  watchAll();
})();
