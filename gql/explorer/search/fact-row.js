// One fact of a pattern, as three menus that read like a sentence.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { select } from "../parts/controls.js";
import { ANY_ACTION, IN_VIEW } from "./state.js";

export const named = (names) => names.map((name) => [name, words(name)]);

/** Changes `fact` in place. Statistics come from events, which know no placings. */
export function factRow(fact, { objects, instruments, verbs, placings }, withPlacings) {
  const tools = ["Instruments", named(instruments)];
  const anatomy = ["Anatomy", named(objects.filter((name) => !instruments.includes(name)))];
  const placed = placings.map((name) => [name, name === "horizontal" ? "is beside" : `is ${words(name)}`]);
  const predicates = [
    [IN_VIEW, "is in view"],
    ["Actions", [[ANY_ACTION, "any action"], ...named(verbs)]],
    ["Position", withPlacings ? placed : []],
  ];
  const menu = (part, label, choices) =>
    select(
      choices,
      fact[part],
      (value) => {
        fact[part] = value;
        update();
      },
      label,
    );
  const subject = menu("subject", "Subject", [["", ""], tools, anatomy]);
  const object = menu("object", "Object", [["", "anything"], anatomy, tools]);

  function update() {
    object.hidden = fact.predicate === IN_VIEW;
    subject.options[0].text = placings.includes(fact.predicate) ? "anything" : "any instrument";
  }

  update();
  return h("div.parts", subject, menu("predicate", "Relation", predicates), object);
}

export function factInWords({ subject, predicate, object }) {
  const rest =
    predicate === IN_VIEW ? ["in view"] : [predicate === ANY_ACTION ? "acting on" : predicate, object || "anything"];
  return words([subject || "any instrument", ...rest].join(" "));
}
