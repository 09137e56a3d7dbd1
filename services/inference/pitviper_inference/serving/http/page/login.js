// Asking for the token.

import { hasToken, setToken } from "./api.js";
import { byId, showText } from "./dom.js";
import { feed } from "./feed.js";

const IN_CLEAR = "This page is not encrypted, so others on the network could read the token. Send it anyway?";
const dialog = byId("login");

feed.listen(() => {
  if (feed.isLocked && !dialog.open) {
    showText(byId("login-problem"), hasToken() ? "The service no longer takes the token that was given." : null);
    dialog.showModal();
  } else if (dialog.open && !feed.failure) {
    dialog.close();
  }
});

dialog.oncancel = (event) => event.preventDefault();
dialog.onsubmit = async (event) => {
  event.preventDefault();
  if (!isSecureContext && !confirm(IN_CLEAR)) return;
  setToken(byId("token").value);
  byId("token").value = "";
  await feed.look();
  const problem = feed.isLocked ? "That token is wrong." : "The service does not answer.";
  showText(byId("login-problem"), feed.failure && problem);
  byId("token").focus();
};
