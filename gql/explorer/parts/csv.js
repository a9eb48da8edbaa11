import { h } from "../core/dom.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
import { errorState } from "./states.js";

const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel misreads accents

/** Saves the CSV that `produce` gives. It comes from the server, which keeps a cell from running as a formula. */
export function csvButton(name, produce) {
  const element = button([icon("download"), "CSV"], async () => {
    element.disabled = true;
    element.parentElement.querySelector(".error")?.remove();
    try {
      save(`${name}.csv`, await produce());
    } catch (error) {
      if (element.isConnected) element.after(errorState(error));
    }
    element.disabled = false;
  });
  element.title = "Download as CSV";
  return element;
}

function save(name, text) {
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, text], { type: "text/csv" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
