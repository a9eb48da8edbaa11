// Choosing a procedure, in a store that has several.

import { h } from "../core/dom.js";
import { capitalised, words } from "../core/format.js";
import { button, select } from "./controls.js";

const POOLED = ["all", "All, pooled"];

export function procedureName(name) {
  return capitalised(words(name));
}

/** Null when there is nothing to choose. A figure over several procedures needs one of them, or `canPool`. */
export function procedureMenu(procedures, value, onchange, canPool) {
  if (procedures.length < 2 && !value) return null;
  const choices = [["", "Any procedure"], ...procedures.map(choiceOf), ...(canPool ? [POOLED] : [])];
  return select(choices, value, onchange, "Procedure");
}

/** The ways out of a refusal to mix procedures, which names them. Null for any other message. */
export function mixedChoices(message, procedures, onChoose) {
  const named = procedures.filter((name) => message.split(/[\s.,]+/).includes(name));
  const choice = ([name, label]) => button(label, () => onChoose(name));
  return named.length > 1 ? h("div.procedure-choices", [...named.map(choiceOf), POOLED].map(choice)) : null;
}

/** What a result is about, where that was chosen. */
export function procedureNote(procedure) {
  return procedure === POOLED[0] ? "all procedures, pooled" : procedure && words(procedure);
}

function choiceOf(name) {
  return [name, procedureName(name)];
}
