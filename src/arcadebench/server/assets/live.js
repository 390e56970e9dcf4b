// Keeps a page's parts marked data-live up to date, and says what became of games that an earlier page could not send.
(() => {
  "use strict";

  const { server } = arcade;
  const LOOK_EVERY_MS = 1000;
  const element = (id) => document.getElementById(id);

  function tell(text, isProblem = false) {
    const line = element("status") ?? element("notice");
    if (line.textContent !== text) Object.assign(line, { textContent: text, className: isProblem ? "problem" : "muted" });
  }

  /** This page as the server now has it. A day that has closed answers 404, with a way back in place of the choices. */
  async function fetchAgain(entry) {
    const address = new URL(location.href);
    address.searchParams.set("entry", entry ?? "");
    const response = await fetch(address, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(5000) }).catch(() => null);
    const text = response?.ok || response?.status === 404 ? await response.text().catch(() => "") : "";
    return new DOMParser().parseFromString(text, "text/html");
  }

  function swapIn(fresh) {
    for (const part of fresh.querySelectorAll("[data-live]")) {
      const old = element(part.id);
      const isBeingFilledIn = old?.querySelector("input:focus, input:valid");
      if (!isBeingFilledIn) old?.replaceChildren(...part.childNodes);
    }
    dispatchEvent(new Event("arcade:refreshed"));
  }

  /** If that fails, the old parts stay. */
  const refresh = async (entry) => swapIn(await fetchAgain(entry));

  async function awaitStart() {
    while (element("starting").childElementCount) {
      await server.pause(LOOK_EVERY_MS);
      const fresh = await fetchAgain();
      if (!fresh.getElementById("main") || fresh.getElementById("starting")?.childElementCount) continue;
      if (document.querySelector("[data-declined]")) return location.reload();
      swapIn(fresh);
    }
  }

  const verdict = ({ ranked }) => (ranked ? "Verified and saved." : "Verified. Practice does not rank.");

  async function sendLeftOvers() {
    const isFree = () => (element("race")?.dataset.phase ?? "menu") === "menu";
    const sent = await server.sendKept((why) => isFree() && tell(`${why} Your last game is kept, and is being sent again…`, true));
    if (!sent.length) return;
    const games = sent.filter(({ isGame }) => isGame);
    await refresh(games.findLast(({ answer }) => answer)?.answer.entry);
    const refusal = games.find((game) => game.refusal)?.refusal;
    if (refusal) tell(`Your last game was not taken. ${refusal}`, true);
    else if (games.length) tell(`Your last game has now arrived. ${verdict(games.at(-1).answer)}`);
  }

  arcade.live = { tell, refresh, verdict };
  addEventListener("DOMContentLoaded", () => Promise.all([awaitStart(), sendLeftOvers()]));
})();
