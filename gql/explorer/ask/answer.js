// An answer, with what it rests on.

import { momentLink } from "../core/address.js";
import { fill, h } from "../core/dom.js";
import { casesBySource, clock, counted, secondsBySource, sourceName, span, words } from "../core/format.js";
import { forExplorer } from "../core/problem.js";
import { button, iconButton } from "../parts/controls.js";
import { csvButton } from "../parts/csv.js";
import { exclusions } from "../parts/exclusions.js";
import { procedureNote } from "../parts/procedures.js";
import { notice, withCommands } from "../parts/states.js";
import { valueTable } from "../parts/table.js";

export const ANSWER_FIELDS = `text status engine confidence understood template video time source sources sourceSeconds
  excluded evidence rows caveats suggestions csv`;
const OBSTACLES = { NOT_PROCESSED: "Not processed", CANNOT_ANSWER: "Cannot answer", AMBIGUOUS: "Ambiguous" };
const LONG_TEXT = 70;
const FIRST_INTERVALS = 12;

/** `asked` has the source and the procedure that the question was put to, and `choices` ways to put it again. */
export function answerCard(answer, { asked, here, picture, choices, onDismiss }) {
  const { status, evidence, rows } = answer;
  const text = forExplorer(answer.text);
  const isAnswered = status === "ANSWERED";
  // A frame's objects and a disagreement belong to one source. Other evidence is on the timeline that was asked.
  const keepsSource = asked.source || answer.time !== null || answer.template === "disagreement";
  const placed = (moment) => (keepsSource ? moment : { ...moment, source: null });
  const linkTo = (moment, label) => momentChip(placed(moment), label, here);
  return h(
    `article.answer.${status.toLowerCase()}`,
    { "aria-label": "Answer" },
    iconButton("close", "Dismiss the answer", onDismiss),
    !isAnswered && h("span.badge.obstacle", OBSTACLES[status] ?? status),
    h("p.text", { class: isAnswered && text.length < LONG_TEXT && "short" }, withCommands(text)),
    choices,
    answer.suggestions.length > 0 &&
      h("p.muted", `Known names close to it: ${answer.suggestions.map(words).join(", ")}`),
    notice(...answer.caveats.map(forExplorer)),
    facts(answer, asked, linkTo),
    picture,
    evidence.intervals.length > 0 && intervals(answer, linkTo),
    exclusions(answer.excluded),
    rows.length > 0 &&
      folded(`Table of ${counted(rows.length, "row")}`, () => [
        valueTable([...new Set(rows.flatMap(Object.keys))], rows, (moment) => momentLink(placed(moment))),
        h(
          "div.actions",
          csvButton("answer", () => answer.csv),
        ),
      ]),
    evidence.cypher &&
      folded("Cypher", () => [h("pre", evidence.cypher), h("pre", JSON.stringify(evidence.parameters))]),
  );
}

function facts(answer, asked, linkTo) {
  const { status, video, time, source, sources, evidence } = answer;
  const frame = { video, source, start: time, isFrame: true };
  const place = video && (time === null ? video : linkTo(frame, `${video} at ${clock(time)}`));
  const listed = [
    ["Read as", answer.understood],
    ["About", place || (Object.keys(sources).length > 0 && casesBySource(sources))],
    ["Procedure", !video && procedureNote(asked.procedure)],
    ["Source", secondsBySource(answer.sourceSeconds) ?? (source && sourceName(source))],
    ["Engine", answer.engine],
    [
      "Confidence",
      status === "ANSWERED" && [
        h("progress", { value: answer.confidence, "aria-hidden": "true" }),
        answer.confidence.toFixed(2),
      ],
    ],
    ["Objects", evidence.objects.map((item) => words(item.name)).join(", ")],
  ];
  return h(
    "dl.facts",
    listed.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

function intervals({ video, evidence }, linkTo) {
  const all = evidence.intervals;
  const hasSeveralSources = (moment) =>
    all.some((other) => other.video === moment.video && other.source !== moment.source);
  const label = (moment) => [!video && moment.video, span(moment), hasSeveralSources(moment) && moment.source];
  const chips = (moments) => moments.map((moment) => linkTo(moment, label(moment).filter(Boolean).join(" ")));
  const more = all.length > FIRST_INTERVALS && button(`All ${all.length}`, () => fill(list, chips(all)), "chip");
  const list = h("div.chips", chips(all.slice(0, FIRST_INTERVALS)), more);
  const title = evidence.truncated
    ? `The first ${counted(all.length, "interval")}; there are more`
    : counted(all.length, "interval");
  return h("section.intervals", h("h3", title), list);
}

function momentChip(moment, label, here) {
  function stay(event) {
    if (here?.video !== moment.video || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    here.visit(moment);
  }
  return h("a.chip", { href: momentLink(moment), onclick: stay }, label);
}

/** Its content is built when it is first opened. */
function folded(title, build) {
  const element = h("details", h("summary", title));
  element.addEventListener("toggle", () => element.append(...build()), { once: true });
  return element;
}
