// A cohort statistic as a chart, a table and CSV.

import { graphql } from "../core/api.js";
import { h } from "../core/dom.js";
import { casesBySource, clock, metadataText, number, secondsBySource, words } from "../core/format.js";
import { csvButton } from "../parts/csv.js";
import { exclusions, partialCases } from "../parts/exclusions.js";
import { phaseName } from "../parts/phases.js";
import { procedureNote } from "../parts/procedures.js";
import { emptyState } from "../parts/states.js";
import { table } from "../parts/table.js";
import { chart } from "./chart.js";
import { factInWords } from "./fact-row.js";
import { BY_PHASE, MEASURES, statisticsArguments } from "./state.js";

const STATISTICS = `query(
  $activity: Activity, $measure: Measure!, $cohort: Cohort, $phase: String, $minScore: Float!,
  $groupByPhase: Boolean!, $groupBy: String, $includePartial: Boolean!
) {
  statistics(
    activity: $activity, measure: $measure, cohort: $cohort, phase: $phase, minScore: $minScore,
    groupByPhase: $groupByPhase, groupBy: $groupBy, includePartial: $includePartial
  ) {
    groups { key denominator count share median q1 q3 mean cases { video source value start end partial } }
    excluded { video reason }
    sourceSeconds csv
  }
}`;

export async function measureCohort(state, phases, signal) {
  const title = titleOf(state);
  const { by, measure } = state;
  const { statistics } = await graphql(STATISTICS, statisticsArguments(state), signal);
  const labelOf = (key) => (key === null ? "All cases" : by === BY_PHASE ? phaseName(key) : metadataText(key));
  const groups = statistics.groups
    .filter((group) => group.denominator)
    .map((group) => ({ ...group, label: labelOf(group.key) }));
  if (!groups.length) return [emptyState("No case can answer this"), exclusions(statistics.excluded)];
  if (by === BY_PHASE) groups.sort((a, b) => phases.indexOf(a.key) - phases.indexOf(b.key));
  const isTime = measure !== "episodes";
  const decimals = groups.some((group) => group.cases.some(({ value }) => value >= 60)) ? 0 : 1;
  const format = (value) => (value === null ? "–" : isTime ? clock(value, decimals) : number(value));
  const cases = [casesBySource(sourcesOf(groups)), procedureNote(state.procedure)].filter(Boolean).join(", ");
  const basis = [cases, secondsBySource(statistics.sourceSeconds)].filter(Boolean).join(": ");
  const heading = h("div", h("h2", title), h("p.muted", `${basis}.`));
  return [
    h(
      "header.result-head",
      heading,
      csvButton("statistics", () => statistics.csv),
    ),
    exclusions(statistics.excluded),
    partialCases(groups.flatMap((group) => group.cases)),
    chart(groups, { format, isTime, title, source: state.source }),
    table(columns(format), groups),
  ];
}

function titleOf({ of, activity, measure, phase, by }) {
  const measured = MEASURES.find(([key]) => key === measure)[1];
  const what = of === "phases" ? words(phase) || "phases" : factInWords(activity) + (phase && ` in ${words(phase)}`);
  return `${measured}: ${what}${by && `, by ${by === BY_PHASE ? "phase" : words(by)}`}`;
}

/** A case can be in several groups, and counts once. */
function sourcesOf(groups) {
  const byVideo = new Map(groups.flatMap((group) => group.cases.map(({ video, source }) => [video, source])));
  const counts = new Map();
  for (const source of byVideo.values()) counts.set(source, (counts.get(source) ?? 0) + 1);
  return Object.fromEntries(counts);
}

function columns(format) {
  const figures = [
    ["Cases", (group) => number(group.denominator)],
    ["Happens in", (group) => `${number(group.count)} (${number(100 * group.share, 0)}%)`],
    ["Median", (group) => format(group.median)],
    ["Quartiles", (group) => (group.median === null ? format(null) : `${format(group.q1)} to ${format(group.q3)}`)],
    ["Mean", (group) => format(group.mean)],
  ];
  return [
    { title: "Group", cell: (group) => group.label },
    ...figures.map(([title, cell]) => ({ title, cell, numeric: true })),
  ];
}
