// A search as the address holds it, and as GraphQL's arguments.

import { choiceFrom, numberFrom } from "../core/address.js";

export const IN_VIEW = "";
export const ANY_ACTION = "*";
export const MEASURES = [
  ["duration", "Total time"],
  ["episodes", "Number of episodes"],
  ["first", "Time of the first"],
  ["last", "End of the last"],
];
export const TESTS = [
  ["equals", "is"],
  ["atLeast", "is at least"],
  ["atMost", "is at most"],
];
export const BY_PHASE = "*phase"; // no metadata field can have this name

export function stateFrom(parameters) {
  const facts = parameters.getAll("fact").map((text) => {
    const [subject, predicate = IN_VIEW, object = ""] = text.split(",");
    return { subject, predicate, object };
  });
  const conditions = parameters.getAll("where").map((text) => {
    const [field, test, ...value] = text.split(",");
    return { field, test, value: value.join(",") };
  });
  return {
    show: choiceFrom(parameters, "show", ["moments", "statistics"]),
    facts: facts.length ? facts : [{ subject: "hook", predicate: "dissect", object: "cystic_duct" }],
    conditions,
    ...Object.fromEntries(["phase", "source", "by"].map((name) => [name, parameters.get(name) ?? ""])),
    ...Object.fromEntries(["score", "gap", "shortest"].map((name) => [name, numberFrom(parameters, name, 0)])),
    ...Object.fromEntries(["same", "partial"].map((name) => [name, parameters.has(name)])),
    of: choiceFrom(parameters, "of", ["activity", "phases"]),
    measure: choiceFrom(
      parameters,
      "measure",
      MEASURES.map(([key]) => key),
    ),
  };
}

export function addressOf({
  show,
  facts,
  conditions,
  phase,
  source,
  score,
  same,
  gap,
  shortest,
  of,
  measure,
  by,
  partial,
}) {
  return {
    show,
    fact: facts.map(({ subject, predicate, object }) => [subject, predicate, object].join()),
    where: conditions.map(({ field, test, value }) => [field, test, value].join()),
    phase,
    source,
    score: score || null,
    ...(show === "moments" ? { same, gap: gap || null, shortest: shortest || null } : { of, measure, by, partial }),
  };
}

function shared({ conditions, source, phase, score }) {
  const metadata = conditions.map(({ field, test, value }) => {
    const isNumber = test !== "equals" && value.trim() !== "" && Number.isFinite(Number(value));
    return { field, [test]: isNumber ? Number(value) : value.trim() };
  });
  return { cohort: { metadata, source: source || null }, phase: phase || null, minScore: score };
}

export function searchArguments(state) {
  const tag = (name) => (state.same && state.facts.length > 1 && name) || null;
  const pattern = state.facts.map(({ subject, predicate, object }, i) => ({
    subject: subject || null,
    subjectTag: tag(subject),
    ...(predicate !== IN_VIEW && {
      predicate: predicate === ANY_ACTION ? null : predicate,
      object: object || null,
      // With neither a predicate nor an object, only a tag tells an action from mere presence.
      objectTag: predicate === ANY_ACTION && !object ? `target ${i}` : tag(object),
    }),
  }));
  return { ...shared(state), pattern, gap: state.gap, minLength: state.shortest };
}

export function statisticsArguments(state) {
  const [{ subject, predicate, object }] = state.facts;
  const action = predicate !== IN_VIEW && {
    acting: true,
    verb: predicate === ANY_ACTION ? null : predicate,
    target: object || null,
  };
  return {
    ...shared(state),
    activity: state.of === "phases" ? null : { subject: subject || null, ...action },
    measure: state.measure.toUpperCase(),
    groupByPhase: state.by === BY_PHASE,
    groupBy: (state.by !== BY_PHASE && state.by) || null,
    includePartial: state.partial,
  };
}
