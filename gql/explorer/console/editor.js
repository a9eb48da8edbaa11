// A query with its parameters, as both languages need.

import { h } from "../core/dom.js";
import { Problem } from "../core/problem.js";
import { field, form, submitButton } from "../parts/controls.js";

const [FEWEST_LINES, MOST_LINES] = [5, 16];

export function createEditor({ language, valuesName, query, values, hint, onRun, onEdit }) {
  const plain = { spellcheck: "false", autocapitalize: "off", autocomplete: "off" };
  const text = h("textarea.code", { ...plain, required: true, "aria-label": `${language} query` });
  const json = h("input.code", { ...plain, placeholder: '{"name": "value"}' });
  const fit = () => (text.rows = Math.max(FEWEST_LINES, Math.min(MOST_LINES, text.value.split("\n").length + 1)));
  const element = form(
    ".panel.editor",
    onRun,
    text,
    h("div.editor-foot", field(valuesName, json), h("span.muted", hint), submitButton(["Run", h("kbd", "Ctrl ↵")])),
  );

  function set(newQuery, newValues) {
    [text.value, json.value] = [newQuery, newValues];
    fit();
  }

  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    element.requestSubmit();
  });
  element.addEventListener("input", () => {
    fit();
    onEdit();
  });
  set(query, values);
  return { element, set, read: () => ({ query: text.value, values: json.value }) };
}

export function parseValues(text, valuesName) {
  let values;
  try {
    values = JSON.parse(text.trim() || "{}");
  } catch (error) {
    throw new Problem(`${valuesName} are not JSON: ${error.message}`);
  }
  if (values === null || typeof values !== "object" || Array.isArray(values))
    throw new Problem(`${valuesName} are a JSON object of names and values.`);
  return values;
}
