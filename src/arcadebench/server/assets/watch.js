// Replays one entry: play, pause, scrub and speed.
(() => {
  "use strict";

  const [toggle, position, speed, data] = ["toggle", "position", "speed", "replay"].map((id) => document.getElementById(id));
  const { scene, inputs } = JSON.parse(data.textContent);
  const replay = arcade.play.replay(scene, inputs);
  let at = 0;
  let last = null; // the time of the last frame, while playing
  let nextFrame;

  function draw() {
    position.value = Math.floor(at);
    replay.draw(Math.floor(at), last === null ? 1 : at % 1);
  }

  function frame() {
    const now = performance.now();
    at = Math.min(at + ((now - last) * speed.value) / arcade.play.stepMs, replay.steps);
    last = now;
    setPlaying(at < replay.steps);
  }

  function setPlaying(playing) {
    cancelAnimationFrame(nextFrame);
    last = playing ? (last ?? performance.now()) : null;
    const label = playing ? "Pause" : "Play";
    if (toggle.textContent !== label) toggle.textContent = label;
    if (playing) nextFrame = requestAnimationFrame(frame);
    draw();
  }

  toggle.addEventListener("click", () => {
    if (at >= replay.steps) at = 0;
    setPlaying(last === null);
  });
  position.addEventListener("input", () => {
    at = Number(position.value);
    setPlaying(false);
  });
  addEventListener("arcade:redraw", draw);
  position.max = replay.steps;
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
})();
