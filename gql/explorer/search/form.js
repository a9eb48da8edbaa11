// The form that builds a search or a statistic. It changes `state` in place.

import { metadataValue } from "../core/catalogue.js";
import { fill, h } from "../core/dom.js";
import { ALL_SOURCES, metadataText, sourceName } from "../core/format.js";
import { button, checkbox, field, form, iconButton, scoreSlider, select, submitButton } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { phaseName } from "../parts/phases.js";
import { factRow, named } from "./fact-row.js";
import { BY_PHASE, IN_VIEW, MEASURES, TESTS } from "./state.js";

const MOST_FACTS = 6;
const SAME = "Otherwise each fact may be about another instrument of that name, if there are two.";
const PARTIAL = "A case covered for under 90% of its length, or a clip under 5 minutes, counts unseen time as absence.";

/** `procedure` is the menu of procedures, if the store has several. */
export function searchForm(state, vocabulary, videos, procedure, onSubmit) {
  const set = (name) => (value) => (state[name] = value);
  const menu = (label, name, choices) => field(label, select(choices, state[name], set(name)));
  const group = (title, ...content) => h("fieldset", h("legend", title), content);

  function seconds(label, name) {
    const input = h("input", { type: "number", min: 0, step: "any", value: state[name] });
    input.addEventListener("input", () => (state[name] = input.valueAsNumber || 0));
    return field(label, input);
  }

  function pattern() {
    const same = checkbox("One name is one object", state.same, set("same"), SAME);
    const facts = editableList(state.facts, {
      noun: "fact",
      least: 1,
      most: MOST_FACTS,
      make: () => ({ subject: vocabulary.commonInstruments[0] ?? "", predicate: IN_VIEW, object: "" }),
      row: (fact) => factRow(fact, vocabulary, true),
      onChange: () => (same.hidden = state.facts.length < 2),
    });
    const lengths = h("div.pair", seconds("Join gaps of up to (s)", "gap"), seconds("Shortest moment (s)", "shortest"));
    return group("All of these at once", facts, same, lengths);
  }

  function quantity() {
    const activity = h("div.item", { hidden: state.of === "phases" }, factRow(state.activity, vocabulary, false));
    const by = select(
      [
        ["", "Nothing"],
        [BY_PHASE, "Phase"],
        ["Metadata", named(vocabulary.metadataFields)],
      ],
      state.by,
      set("by"),
    );
    const of = select(
      [
        ["activity", "An activity"],
        ["phases", "The phases"],
      ],
      state.of,
      (value) => {
        activity.hidden = (state.of = value) === "phases";
        if (activity.hidden && !state.phase) by.value = state.by = BY_PHASE;
      },
    );
    const partial = checkbox("Keep partly covered cases and clips", state.partial, set("partial"), PARTIAL);
    return group(
      "In each case",
      h("div.pair", menu("Measure", "measure", MEASURES), field("Of", of)),
      activity,
      field("Group by", by),
      partial,
    );
  }

  const conditions = editableList(state.conditions, {
    noun: "metadata test",
    least: 0,
    most: vocabulary.metadataFields.length && Infinity,
    make: () => ({ field: vocabulary.metadataFields[0], test: "equals", value: "" }),
    row: (condition, i) => conditionRow(condition, i, vocabulary.metadataFields, videos),
  });
  const phase = menu("Phase", "phase", [["", "Any"], ...vocabulary.phases.map((name) => [name, phaseName(name)])]);
  const source = menu("Source", "source", [
    ["", ALL_SOURCES],
    ...vocabulary.sources.map((name) => [name, sourceName(name)]),
  ]);
  return form(
    ".stack",
    onSubmit,
    procedure && field("Procedure", procedure),
    state.show === "moments" ? pattern() : quantity(),
    group(
      "Where",
      h("div.pair", phase, source),
      field("Minimum score", scoreSlider(state.score, set("score"))),
      conditions,
    ),
    submitButton(state.show === "moments" ? "Find moments" : "Measure"),
  );
}

function editableList(items, { noun, least, most, make, row, onChange }) {
  const element = h("div.items");

  function edit(change) {
    change();
    draw();
    [...element.querySelectorAll("select:first-child")].at(-1)?.focus();
  }

  function draw() {
    const remove = (i) =>
      items.length > least && iconButton("close", `Remove this ${noun}`, () => edit(() => items.splice(i, 1)));
    const add =
      items.length < most && button([icon("plus"), `Add a ${noun}`], () => edit(() => items.push(make())), "quiet");
    fill(
      element,
      items.map((item, i) => h("div.item", row(item, i), remove(i))),
      add,
    );
    onChange?.();
  }

  draw();
  return element;
}

function conditionRow(condition, position, fields, videos) {
  const known = h("datalist", { id: `values-${position}` });
  const value = h("input", { value: condition.value, required: true, list: known.id, "aria-label": "Value" });

  function setField(name) {
    condition.field = name;
    const values = new Set(videos.map((video) => metadataValue(video, name)).filter((item) => item !== null));
    fill(
      known,
      [...values].map((item) => h("option", metadataText(item))),
    );
  }

  value.addEventListener("input", () => (condition.value = value.value));
  setField(condition.field);
  const test = select(TESTS, condition.test, (chosen) => (condition.test = chosen), "Test");
  return h("div.parts", select(named(fields), condition.field, setField, "Field"), test, value, known);
}
