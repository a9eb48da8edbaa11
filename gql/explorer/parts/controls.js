import { h } from "../core/dom.js";
import { icon } from "./icons.js";

export function button(label, onclick, kind = "") {
  return h("button", { type: "button", class: kind, onclick }, label);
}

export function iconButton(name, label, onclick) {
  return h("button.quiet.square", { type: "button", title: label, "aria-label": label, onclick }, icon(name));
}

export function submitButton(label) {
  return h("button.primary", { type: "submit" }, label);
}

export function form(selector, onsubmit, ...children) {
  function submit(event) {
    event.preventDefault();
    onsubmit();
  }
  return h(`form${selector}`, { onsubmit: submit }, children);
}

export function field(label, control, title) {
  control.setAttribute("aria-label", label);
  return h("label.field", { title }, h("span", label), control);
}

export function checkbox(label, checked, onchange, title) {
  const input = h("input", { type: "checkbox", checked, onchange: () => onchange(input.checked) });
  return h("label.check", { title }, input, label);
}

/** A choice is [value, text], or [heading, choices]. A value that is not offered is added, never swapped. */
export function select(choices, value, onchange, label) {
  const option = ([key, text]) =>
    Array.isArray(text)
      ? text.length > 0 && h("optgroup", { label: key }, text.map(option))
      : h("option", { value: key }, text);
  const element = h("select", { "aria-label": label, onchange: () => onchange?.(element.value) }, choices.map(option));
  if (value && ![...element.options].some((offered) => offered.value === value)) element.append(option([value, value]));
  element.value = value ?? "";
  return element;
}

/** A row of buttons of which one is pressed. `choose` presses one without calling back. */
export function segmented(label, choices, value, onchange) {
  const element = h("div.segmented", { role: "group", "aria-label": label });
  function choose(chosen) {
    choices.forEach(([key], i) => element.children[i].setAttribute("aria-pressed", key === chosen));
  }
  for (const [key, text] of choices) {
    element.append(
      button(text, () => {
        choose(key);
        onchange(key);
      }),
    );
  }
  choose(value);
  return { element, choose };
}

/** A heading, and a button for each item's `title`. */
export function suggestionList(heading, items, onChoose) {
  const choice = (item) => button(item.title, () => onChoose(item), "suggestion");
  const rows = items.map((item) => h("li", choice(item)));
  return [h("h3", heading), h("ul", rows)];
}

export function scoreSlider(value, oninput) {
  const output = h("output", value.toFixed(2));
  const input = h("input", { type: "range", min: 0, max: 1, step: 0.05, value, "aria-label": "Minimum score" });
  input.addEventListener("input", () => {
    output.value = input.valueAsNumber.toFixed(2);
    oninput(input.valueAsNumber);
  });
  return h("span.slider", input, output);
}
