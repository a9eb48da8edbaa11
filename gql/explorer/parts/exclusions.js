import { link } from "../core/address.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";

/** The cases that could not answer, and why. A cohort result is never shown without them. */
export function exclusions(excluded) {
  return caseList("left out", excluded, false);
}

/** The clips and partly covered cases that a figure counts because it was asked to. */
export function partialCases(cases) {
  const reasons = new Map(cases.filter(({ partial }) => partial).map(({ video, partial }) => [video, partial]));
  const listed = [...reasons].map(([video, reason]) => ({ video, reason }));
  return caseList("counted although not whole", listed, true);
}

function caseList(title, cases, open) {
  if (!cases.length) return null;
  const item = ({ video, reason }) => h("li", h("a", { href: link("operation", { video }) }, video), `: ${reason}`);
  return h(
    "details.exclusions",
    { open },
    h("summary", `${counted(cases.length, "case")} ${title}`),
    h("ul", cases.map(item)),
  );
}
