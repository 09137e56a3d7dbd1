// Single keys, and the list that explains them.

import { byId, setFacts } from "./dom.js";

const TYPED_INTO = "select, input:not([type=range], [type=checkbox], [type=file])";
const actions = new Map();
const explained = {};

/** `action` gets the key, in lower case. It returns false if the key means nothing just now. */
export function bindKeys(keys, title, meaning, action) {
  for (const key of keys) actions.set(key, action);
  explained[title] = meaning;
}

function showKeys() {
  setFacts(byId("key-list"), explained);
  byId("keys").showModal();
}

addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  const isUndo = key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  const isTyping = event.target.matches?.(TYPED_INTO) && key !== "escape";
  const isForBrowser = (event.ctrlKey || event.metaKey || event.altKey) && !isUndo;
  // A key that is held down would give its verdict on one entry after another.
  if (isTyping || isForBrowser || event.repeat || event.defaultPrevented || document.querySelector("dialog[open]"))
    return;
  const action = actions.get(isUndo ? "u" : key);
  if (action && action(key) !== false) event.preventDefault();
});

bindKeys(["?"], "?", "This list", showKeys);
byId("show-keys").onclick = showKeys;
