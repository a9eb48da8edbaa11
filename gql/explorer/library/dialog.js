import { fill, h } from "../core/dom.js";
import { button, form, submitButton } from "../parts/controls.js";
import { errorState } from "../parts/states.js";

/** Each is made anew, so that nothing is left from the last time. It closes when `act` succeeds, or with the view. */
export function openDialog({ title, content, action, act, isDestructive = false }, signal) {
  const [problem, submit] = [h("div"), action && submitButton(action)];
  const cancel = button(action ? "Cancel" : "Close", () => dialog.close());
  const body = form(".stack", run, h("h2", title), content, problem, h("div.dialog-buttons", cancel, submit));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, body);
  if (isDestructive) submit.classList.add("destructive");

  async function run() {
    submit.disabled = cancel.disabled = true;
    fill(problem);
    try {
      await act();
      dialog.close();
    } catch (error) {
      fill(problem, errorState(error));
    }
    submit.disabled = cancel.disabled = false;
  }

  signal.addEventListener("abort", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
