// What Cypher gives in place of rows: an error with its place, or a plan.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { Problem } from "../core/problem.js";
import { errorState } from "../parts/states.js";
import { table } from "../parts/table.js";

/** Null unless the message gives a position. */
export function locatedError(message, query) {
  const [, cause, line, column] = message.match(/^(.*) \(line (\d+), column (\d+)\)$/s) ?? [];
  if (!cause) return null;
  const text = query.split("\n")[line - 1] ?? "";
  const pointer = `${text.slice(0, column - 1).replace(/\S/g, " ")}^`;
  return [
    errorState(new Problem(`Line ${line}, column ${column}: ${cause}`)),
    h("pre.panel.reply", { tabindex: 0, "aria-label": "Where the error is" }, `${text}\n${pointer}`),
  ];
}

export function isPlan(columns) {
  return String(columns) === "step,feeds,operator,details,estimated_rows";
}

/** Each step stands under the one that takes its rows, and is indented where that one has several inputs. */
export function planTable(steps) {
  const depths = new Map();
  for (const { step, feeds } of steps) {
    const isBranch = steps.filter((other) => other.feeds === feeds).length > 1;
    depths.set(step, (depths.get(feeds) ?? 0) + isBranch);
  }
  const operator = (row) => h("span", { style: { "padding-left": `${depths.get(row.step)}em` } }, row.operator);
  const columns = [
    { title: "Step", numeric: true, cell: (row) => String(row.step) },
    { title: "Feeds", numeric: true, cell: (row) => String(row.feeds ?? "") },
    { title: "Operator", cell: operator },
    { title: "Details", cell: (row) => h("code.value", row.details) },
    { title: "Estimated rows", numeric: true, cell: (row) => number(row.estimated_rows) },
  ];
  return table(columns, steps);
}
