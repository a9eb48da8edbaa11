import { h } from "../core/dom.js";
import { forgetToken, storedToken, storeToken } from "../core/token.js";
import { checkbox, field, form, submitButton } from "./controls.js";

let entering, forgetButton;

export function offerToForgetToken(button) {
  forgetButton = button;
  button.hidden = storedToken() === null;
  button.addEventListener("click", () => {
    forgetToken();
    location.reload();
  });
}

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
    forgetButton.hidden = false;
    dialog.remove();
    done();
  }

  // Nothing works without the token, so Escape does not dismiss this.
  const dialog = h(
    "dialog",
    { "aria-label": "Token", onclose: () => dialog.isConnected && dialog.showModal() },
    form(
      ".stack",
      accept,
      h("h2", "This server needs a token"),
      h("p.muted", "Whoever started it set one as ", h("code", "GRAPHKB_TOKEN"), "."),
      wasRefused && h("p.error", { role: "alert" }, "That token was refused."),
      field("Token", input),
      checkbox("Remember it in this browser", remember, (value) => (remember = value)),
      submitButton("Continue"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
