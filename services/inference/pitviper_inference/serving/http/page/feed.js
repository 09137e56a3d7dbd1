// What is known of the service and its cameras, and how old that is. It asks in short calls, and holds no connection.

import { Refusal, call, queryOf } from "./api.js";
import { msSince, nextTick, onTick, sleep } from "./pacing.js";

/** Anything older is not shown as live. */
const STALE_MS = 3000;
const STEP_MS = 100;
const PATIENCE_MS = 5000;

class Camera {
  /** Its entry in the service's status. */
  told = null;
  /** `image`, `size_wh`, `detections` and `trails`. */
  picture = null;
  /** The service no longer lists it. It stays on the wall, so that it does not vanish unnoticed. */
  isGone = false;

  constructor(name) {
    this.name = name;
  }

  /** The service waits longer than the page before it calls a camera down. */
  get isLate() {
    return 1000 * this.told.age_s > STALE_MS;
  }

  get hasAlarm() {
    return feed.isInContact && !this.isGone && Boolean(this.told.alarm);
  }

  get isDown() {
    return this.isGone || this.isLate || this.told.state === "down";
  }

  get isTroubled() {
    return this.isDown || Boolean(this.told.problem);
  }

  get state() {
    if (!feed.isInContact) return "unknown";
    if (this.hasAlarm) return "drone";
    return this.isDown ? "down" : this.told.state;
  }

  get isLive() {
    const isFrozen = this.told.problems.some((problem) => problem.kind === "frozen");
    const isRecent = this.picture !== null && msSince(this.picture.takenMs) <= STALE_MS;
    return feed.isInContact && !this.isDown && !isFrozen && isRecent;
  }
}

class Feed extends EventTarget {
  cameras = new Map();
  status = null;
  /** Why the last call failed, if it did. */
  failure = null;
  wantsPictures = false;
  enlarged = "";
  #askedMs = Date.now();

  get isOverdue() {
    return msSince(this.#askedMs) > STALE_MS;
  }

  get isInContact() {
    return this.status !== null && !this.isOverdue;
  }

  get isLocked() {
    return this.failure instanceof Refusal && this.failure.status === 401;
  }

  /** Values that change whenever the history, or any camera's rules, may have. */
  get historyRevision() {
    return this.status?.history.revision;
  }

  get rulesRevision() {
    return this.status?.history.rules_revision;
  }

  /** Called after each answer, and twice a second without one. A listener that fails stops no other. */
  listen(listener) {
    this.addEventListener("news", listener);
  }

  tell() {
    this.dispatchEvent(new Event("news"));
  }

  async follow() {
    onTick(() => this.tell());
    document.addEventListener("visibilitychange", () => this.tell());
    while (true) {
      const isQuick = this.wantsPictures && !document.hidden && !this.failure;
      // After a failure the first call is without pictures, so that a slow network still gets the state through.
      await Promise.all([this.look(isQuick), isQuick ? Promise.race([sleep(STEP_MS), nextTick()]) : nextTick()]);
    }
  }

  async look(withPictures = false) {
    const askedMs = Date.now();
    const watched = withPictures ? [...this.cameras.values()] : [];
    const pictures = watched.map((camera) => `${camera.name}:${camera.picture?.id ?? ""}`).join();
    try {
      const options = { signal: AbortSignal.timeout(PATIENCE_MS), priority: "high" };
      const response = await call(`wall?${queryOf({ pictures, enlarged: this.enlarged })}`, options);
      await this.#take(await response.formData(), askedMs);
      this.failure = null;
    } catch (error) {
      this.failure = error;
    }
    this.tell();
  }

  /** Ages count from the asking, so an answer that was long on its way is not taken for a fresh one. */
  async #take(form, askedMs) {
    const status = JSON.parse(form.get("status"));
    const decode = (told) => told.picture && createImageBitmap(form.get(`picture:${told.name}`));
    const images = await Promise.all(status.streams.map(decode));
    for (const camera of this.cameras.values()) camera.isGone = true;
    status.streams.forEach((told, place) => {
      if (!this.cameras.has(told.name)) this.cameras.set(told.name, new Camera(told.name));
      const camera = Object.assign(this.cameras.get(told.name), { told, isGone: false });
      if (told.picture) {
        camera.picture?.image.close();
        camera.picture = { ...told.picture, image: images[place], takenMs: askedMs - 1000 * told.picture.age_s };
      }
    });
    [this.status, this.#askedMs] = [status, askedMs];
  }
}

export const feed = new Feed();
