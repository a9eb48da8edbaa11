import { link } from "../core/address.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";

/** The cases that could not answer, and why. A cohort result is never shown without them. */
export function exclusions(excluded) {
  if (!excluded.length) return null;
  const item = ({ video, reason }) => h("li", h("a", { href: link("operation", { video }) }, video), `: ${reason}`);
  return h(
    "details.exclusions",
    h("summary", `${counted(excluded.length, "case")} left out`),
    h("ul", excluded.map(item)),
  );
}
