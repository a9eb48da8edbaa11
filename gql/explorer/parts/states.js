// Loading, empty and error states.

import { fill, h } from "../core/dom.js";
import { Outage, Problem } from "../core/problem.js";
import { button } from "./controls.js";

/** The server's messages put commands in backticks. */
export function withCommands(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", part) : part));
}

export function loadingState() {
  return h("div.loading", { role: "status" }, "Loading…");
}

export function emptyState(title, text, ...more) {
  return h("div.empty", h("h2", title), text && h("p", withCommands(text)), more);
}

export function notice(...texts) {
  return (
    texts.length > 0 &&
    h(
      "div.notice",
      texts.map((text) => h("p", withCommands(text))),
    )
  );
}

export function errorState(error, retry) {
  if (!(error instanceof Problem)) console.error(error);
  const again = retry && (error instanceof Outage || !(error instanceof Problem)) && button("Try again", retry);
  return h("div.error", { role: "alert" }, h("p", withCommands(error.message)), again);
}

/** A place that shows its latest load: waiting, then the content or the error. A new load ends the one before. */
export function createRegion(outer, ...initial) {
  const element = h("div.region", initial);
  let current;
  outer?.addEventListener("abort", () => current?.abort());

  function show(...content) {
    current?.abort();
    element.removeAttribute("aria-busy");
    fill(element, content);
  }

  async function load(produce) {
    show(loadingState());
    element.setAttribute("aria-busy", "true");
    const { signal } = (current = new AbortController());
    let content;
    try {
      content = await produce(signal);
    } catch (error) {
      if (!signal.aborted) content = errorState(error, () => load(produce));
    }
    if (signal.aborted) return;
    element.removeAttribute("aria-busy");
    fill(element, content);
  }

  return { element, load, show };
}
