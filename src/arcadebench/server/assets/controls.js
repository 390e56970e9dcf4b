// Keys, on-screen buttons and swipes, as one stream of named presses. Each keeps its time, so that it lands on the
// same step at any frame rate.
(() => {
  "use strict";

  const SWIPE_PX = 18;
  // By place and not by letter, so that WASD keeps its shape on any keyboard layout.
  const KEYS = {
    ArrowUp: "up", ArrowRight: "right", ArrowDown: "down", ArrowLeft: "left",
    KeyW: "up", KeyD: "right", KeyS: "down", KeyA: "left",
    Space: "action", ShiftLeft: "action", ShiftRight: "action",
  };

  /** Listens until `signal` aborts. A button in `area` holds down the names in its `data-press`. */
  function listen(area, signal) {
    const waiting = [];
    const sources = new Map(); // what each key and finger holds now
    const settled = new Map(); // the same, as of the last `read`
    const swipes = new Map();
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal });

    function hold(source, names, time) {
      if ((sources.get(source) ?? "") === names) return;
      sources.set(source, names);
      waiting.push({ source, names: names.split(" ").filter(Boolean), time });
      const held = [...sources.values()];
      for (const button of area.querySelectorAll("[data-press]")) {
        button.classList.toggle("held", held.includes(button.dataset.press));
      }
    }

    function key(event, down) {
      if (!(event.code in KEYS) || (down && (event.ctrlKey || event.metaKey || event.altKey))) return;
      event.preventDefault();
      hold(event.code, down ? KEYS[event.code] : "", event.timeStamp);
    }

    // A thumb may slide from one button to the next without lifting.
    function slide({ pointerId, clientX, clientY, timeStamp }) {
      const button = document.elementFromPoint(clientX, clientY)?.closest("[data-press]");
      hold(pointerId, button?.dataset.press ?? "", timeStamp);
    }

    function swipe({ pointerId, clientX, clientY, timeStamp }) {
      const from = swipes.get(pointerId);
      const [across, down] = [clientX - from.x, clientY - from.y];
      if (Math.hypot(across, down) < SWIPE_PX) return;
      const way = Math.abs(across) > Math.abs(down) ? (across > 0 ? "right" : "left") : down > 0 ? "down" : "up";
      swipes.set(pointerId, { x: clientX, y: clientY, way });
      if (way !== from.way) waiting.push({ source: "swipe", names: [`swipe-${way}`], time: timeStamp });
    }

    const fingers = new Set();
    on(area, "pointerdown", (event) => {
      if (event.target.closest(".pad")) {
        fingers.add(event.pointerId);
        slide(event);
      } else swipes.set(event.pointerId, { x: event.clientX, y: event.clientY });
    });
    on(window, "pointermove", (event) => {
      if (fingers.has(event.pointerId)) slide(event);
      else if (swipes.has(event.pointerId)) swipe(event);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      on(window, type, ({ pointerId, timeStamp }) => {
        fingers.delete(pointerId);
        swipes.delete(pointerId);
        hold(pointerId, "", timeStamp);
      });
    }
    on(area, "contextmenu", (event) => event.preventDefault());
    on(window, "keydown", (event) => key(event, true));
    on(window, "keyup", (event) => key(event, false));
    const letGo = () => sources.forEach((_, source) => hold(source, "", performance.now()));
    on(window, "blur", letGo);
    signal.addEventListener("abort", letGo);

    /** What was newly `pressed` up to this time, and what is `held`. The briefest tap is held for one read. */
    return function read(time) {
      const pressed = [];
      while (waiting[0]?.time <= time) {
        const { source, names } = waiting.shift();
        pressed.push(...names);
        settled.delete(source);
        if (source !== "swipe") settled.set(source, names);
      }
      return { pressed, held: [...settled.values(), pressed].flat() };
    };
  }

  arcade.controls = { listen };
})();
