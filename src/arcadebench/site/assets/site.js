// On every page, before it is drawn: the theme, wide tables, and the canvas that games draw on.
(() => {
  "use strict";

  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const colours = new Map();
  const formats = new Map();
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches);

  // A browser may forbid storage. The choice then lasts for this page.
  function withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  /** Whatever has drawn a still canvas listens for this event, and draws again. */
  function redraw() {
    colours.clear();
    document.querySelector(".theme")?.setAttribute("aria-pressed", isDark());
    dispatchEvent(new Event("arcade:redraw"));
  }

  /** The value of one of the stylesheet's colours, such as "snake" for --snake, in the present theme. */
  function colour(name) {
    if (!colours.has(name)) {
      const probe = root.appendChild(document.createElement("i"));
      probe.style.color = `var(--${name})`;
      colours.set(name, getComputedStyle(probe).color);
      probe.remove();
    }
    return colours.get(name);
  }

  /** Clears a canvas, gives it one pixel for each of the screen's, and scales it to `width` by `height` units. */
  function surface(canvas, width, height) {
    const across = Math.max(1, Math.round(canvas.clientWidth * devicePixelRatio));
    const down = Math.round((across * height) / width);
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    const pen = canvas.getContext("2d");
    pen.setTransform(across / width, 0, 0, across / width, 0, 0);
    pen.clearRect(0, 0, width, height);
    Object.assign(pen, { lineCap: "round", lineJoin: "round", globalAlpha: 1 });

    function stroke(trace, lineWidth, tint) {
      pen.beginPath();
      trace();
      Object.assign(pen, { lineWidth, strokeStyle: colour(tint) }).stroke();
    }

    return {
      pen,
      colour,
      line: (points, thickness, tint) => stroke(() => points.forEach(([x, y]) => pen.lineTo(x, y)), thickness, tint),
      ring: (x, y, radius, thickness, tint, share = 1) =>
        stroke(() => pen.arc(x, y, radius, -share * Math.PI, share * Math.PI), thickness, tint),
      disc(x, y, radius, tint) {
        pen.beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        Object.assign(pen, { fillStyle: colour(tint) }).fill();
      },
    };
  }

  /** Rounds as Python does, so that a figure reads the same wherever it was written. `toFixed` rounds a tie up. */
  function fixed(value, digits) {
    const style = { minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven", useGrouping: false };
    if (!formats.has(digits)) formats.set(digits, new Intl.NumberFormat("en", style));
    return formats.get(digits).format(value.toFixed(20)); // as text, so that only a true tie looks like one
  }

  // A table or a row of tabs that is wider than the screen says so.
  function signpost(scroller) {
    const sign = Object.assign(document.createElement("p"), { className: "more", textContent: "Scroll sideways for more →", ariaHidden: true });
    scroller.before(sign);
    scroller.scrollLeft = (scroller.querySelector("[aria-current=page]")?.offsetLeft ?? 0) - 48; // its own tab is in view
    new ResizeObserver(() => (sign.hidden = scroller.scrollWidth <= scroller.clientWidth)).observe(scroller);
    sign.hidden = scroller.scrollWidth <= scroller.clientWidth;
    // A browser leaves focus where it is if any of it shows, even under a pinned cell.
    scroller.addEventListener("focusin", ({ target }) => {
      if (target.matches("table :focus-visible:not(.player *)")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
    });
  }

  const chosen = withStorage((storage) => storage.getItem("theme"));
  if (chosen) root.dataset.theme = chosen;
  root.classList.add("scripted");
  prefersDark.addEventListener("change", redraw);
  addEventListener("resize", redraw);
  addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll(".scroller").forEach(signpost);
    document.querySelector(".skip").addEventListener("click", (event) => {
      event.preventDefault(); // the address may name a replay
      document.getElementById("main").focus();
    });
    const button = document.querySelector(".theme");
    button.setAttribute("aria-pressed", isDark());
    button.addEventListener("click", () => {
      root.dataset.theme = isDark() ? "light" : "dark";
      withStorage((storage) => storage.setItem("theme", root.dataset.theme));
      redraw();
    });
  });

  Object.assign((globalThis.arcade ??= {}), { surface, colour, fixed });
})();
