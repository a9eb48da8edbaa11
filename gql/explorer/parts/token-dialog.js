import { h } from "../core/dom.js";
import { storedToken, storeToken } from "../core/token.js";
import { checkbox, field, form, submitButton } from "./controls.js";

let entering;

/** Settles when a token has been entered. Requests that wait meanwhile share one dialog. */
export function askForToken(wasRefused) {
  entering ??= new Promise((resolve) => showDialog(wasRefused, resolve)).finally(() => (entering = null));
  return entering;
}

function showDialog(wasRefused, done) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  let remember = false;

  function accept() {
    storeToken(input.value.trim(), remember);
    close();
  }

  function close() {
    removeEventListener("storage", closeIfEntered);
    dialog.remove();
    done();
  }

  const refused = storedToken();
  const closeIfEntered = () => storedToken() !== refused && close(); // in another tab
  addEventListener("storage", closeIfEntered);

  // Nothing works without the token, so Escape does not dismiss this.
  const dialog = h(
    "dialog.token",
    { "aria-label": "Token", onclose: () => dialog.isConnected && dialog.showModal() },
    form(
      ".stack",
      accept,
      h("h2", "This server needs a token"),
      h(
        "p.muted",
        "The link that the server printed lets one browser in. For another, whoever started it gets the token with ",
        h("code", "graphkb token"),
        ".",
      ),
      wasRefused && h("p.error", { role: "alert" }, "That token was refused."),
      field("Token", input),
      checkbox("Remember it in this browser", remember, (value) => (remember = value)),
      submitButton("Continue"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
