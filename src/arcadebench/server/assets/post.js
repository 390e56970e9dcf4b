// Talks to the server. A finished game is kept in the browser until the server has answered for it.
(() => {
  "use strict";

  const API = new URL("../api/", document.currentScript.src).href;
  const UNSENT = `unsent ${API}`;
  const PASSING = [408, 425, 429];
  const WAIT_MS = 20000;
  const LONGEST_PAUSE_MS = 4000;

  /** The server said no, and would say so again. */
  class Refusal extends Error {}

  async function once(path, body) {
    const response = await fetch(API + path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(WAIT_MS),
      keepalive: path.includes("/give-up/"),
    });
    if (response.ok) return response.json();
    const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
    throw response.status >= 500 || PASSING.includes(response.status) ? new Error(error) : new Refusal(error);
  }

  /** Posts until there is an answer or a refusal. The server counts a repeated post once. */
  async function insist(path, body, onTrouble = () => {}) {
    for (let pause = 250; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return await once(path, body);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        onTrouble(reason(error));
        await new Promise((resume) => setTimeout(resume, pause));
      }
    }
  }

  const reason = (error) => ([Error, Refusal].includes(error.constructor) ? error.message : "The server is out of reach.");

  /** A browser may forbid storage. What is kept then lasts for this page. */
  function stored(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  async function deliver(path, body, onTrouble) {
    stored((storage) => storage.setItem(UNSENT + path, JSON.stringify(body)));
    try {
      return await insist(path, body, onTrouble);
    } finally {
      stored((storage) => storage.removeItem(UNSENT + path));
    }
  }

  const unsent = stored((storage) => Object.entries(storage).filter(([key]) => key.startsWith(UNSENT))) ?? [];
  const leftOver = Promise.allSettled(unsent.map(([key, body]) => deliver(key.slice(UNSENT.length), JSON.parse(body))));

  arcade.server = { once, insist, deliver, reason, stored, leftOver };
})();
