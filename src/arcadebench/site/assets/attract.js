// The first page plays each game's leader, over and over.
(() => {
  "use strict";

  const SPEED = 2;
  const REST_MS = 2000;

  document.querySelectorAll(".attract").forEach(async (screen) => {
    let rest;
    const player = new arcade.Player(screen.dataset.game, screen.querySelector("canvas"), () => {
      screen.ariaPressed = !player.playing;
      clearTimeout(rest);
      if (player.ended) rest = setTimeout(() => player.play(), REST_MS);
    });
    player.speed = SPEED;
    await player.load(screen.dataset.script);
    player.pause(Math.floor(player.view.frames / 3)); // a game is dull at its very start
    player.autoplay();
    screen.addEventListener("click", () => player.toggle());
  });
})();
