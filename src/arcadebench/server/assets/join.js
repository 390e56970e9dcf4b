// Joins by nickname or by invitation.
addEventListener("submit", async (event) => {
  "use strict";

  const form = event.target;
  if (!("join" in form.dataset)) return;
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  try {
    await arcade.server.once("join", Object.fromEntries(new FormData(form)));
    if (form.dataset.then) location.assign(form.dataset.then);
    else location.reload();
  } catch (error) {
    form.querySelector(".problem").textContent = arcade.server.reason(error);
  }
  button.disabled = false;
});
