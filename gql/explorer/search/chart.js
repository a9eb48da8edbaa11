// A cohort statistic, drawn: a box and each case's dot for every group, or a bar for every case.

import { momentLink } from "../core/address.js";
import { h, percent } from "../core/dom.js";
import { countStep, ticks, timeStep } from "../core/scales.js";

const MOST_BARS = 40;
const CROWD = 30; // more dots than this are drawn small and faint, so that the box shows
const TICKS = 6;
const GOLDEN = 0.618; // spreads the dots evenly, and the same way each time

/** A group has a `label`, its quartiles and its cases. `format` writes a value, and links open `source`. */
export function chart(groups, { format, isTime, title, source }) {
  const valued = (group) => group.cases.filter(({ value }) => value !== null).sort((a, b) => b.value - a.value);
  const largest = Math.max(1, ...groups.map((group) => valued(group)[0]?.value ?? 0));
  const step = (isTime ? timeStep : countStep)(largest / TICKS);
  const end = step * Math.ceil(largest / step);
  const at = (value) => percent(value / end);
  const caseLink = (item) => momentLink({ ...item, source });

  function row(label, ...marks) {
    return h("div.chart-row", h("span.name", label), h("div.plot", marks));
  }

  function groupRow(group) {
    const dots = valued(group).map((item, i) => {
      const name = `${item.video}: ${format(item.value)}`;
      const style = { left: at(item.value), top: percent(0.2 + 0.6 * ((0.5 + i * GOLDEN) % 1)) };
      return h("a.dot", {
        class: group.cases.length > CROWD && "crowded",
        href: caseLink(item),
        title: name,
        "aria-label": name,
        style,
      });
    });
    const box = group.median !== null && [
      h("span.quartiles", { style: { left: at(group.q1), width: at(group.q3 - group.q1) } }),
      h("span.median", { style: { left: at(group.median) } }),
    ];
    return row([group.label, h("span.muted", `n = ${dots.length}`)], dots, box);
  }

  function caseRow(item) {
    const bar = h("span.bar", { style: { width: at(item.value) } }, h("span.amount", format(item.value)));
    return row(h("a", { href: caseLink(item) }, item.video), bar);
  }

  const bars = groups.length === 1 && valued(groups[0]).length <= MOST_BARS ? valued(groups[0]) : [];
  const axis = ticks(0, end, step).map((tick) => h("span.tick", { style: { left: at(tick) } }, format(tick)));
  return h(
    "figure.panel.chart",
    { "aria-label": title, style: { "--step": at(step) } },
    h("div.groups", groups.map(groupRow)),
    h("div.cases", bars.map(caseRow)),
    h("div.axis", row("", axis)),
    h(
      "figcaption.muted",
      `Each dot is a case. The box spans the quartiles, and its line is the median.${isTime ? " Times are mm:ss." : ""}`,
    ),
  );
}
