// Waiting and repeating, also in a tab that is hidden.

const RETRY_MS = 3000;
const ticker = new Worker("ticker.js");
// Without ticks nothing would notice that a picture has grown old.
ticker.onerror = () => setInterval(() => ticker.dispatchEvent(new Event("message")), 500);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Twice a second. */
export const onTick = (action) => ticker.addEventListener("message", action);
export const nextTick = () => new Promise((resolve) => ticker.addEventListener("message", resolve, { once: true }));

/** By the wall clock, which goes on while the computer sleeps. If it is set back, that too counts as time gone by. */
export const msSince = (timeMs) => Math.abs(Date.now() - timeMs);

/**
 * Returns a function to call as often as one likes, with a value that changes when `load` is due again.
 * Loads never overlap, begin at least `restMs` apart, and are tried again if they fail.
 */
export function keptFresh(load, restMs = 0) {
  let [loaded, isLoading, begunMs, waitMs] = [undefined, false, 0, 0];
  return async (revision) => {
    if (revision === loaded || isLoading || msSince(begunMs) < waitMs) return;
    [isLoading, begunMs] = [true, Date.now()];
    try {
      await load();
      [loaded, waitMs] = [revision, restMs];
    } catch {
      waitMs = RETRY_MS;
    }
    isLoading = false;
  };
}
