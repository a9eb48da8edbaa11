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

function factFrom(text) {
  const [subject, predicate = IN_VIEW, object = ""] = text.split(",");
  return { subject, predicate, object };
}

function factText({ subject, predicate, object }) {
  return [subject, predicate, object].join();
}

/** Statistics measure the pattern's first fact. They cannot measure a position, so for one they keep a fact apart. */
export function activityFor({ facts: [first], activity }, placings) {
  if (!placings.includes(first.predicate)) return first;
  const isUsable = activity && !placings.includes(activity.predicate);
  return isUsable ? activity : { subject: first.subject, predicate: IN_VIEW, object: "" };
}

export function stateFrom(parameters) {
  const facts = parameters.getAll("fact").map(factFrom);
  const conditions = parameters.getAll("where").map((text) => {
    const [field, test, ...value] = text.split(",");
    return { field, test, value: value.join(",") };
  });
  return {
    show: choiceFrom(parameters, "show", ["moments", "statistics"]),
    facts: facts.length ? facts : [{ subject: "hook", predicate: "dissect", object: "cystic_duct" }],
    activity: parameters.has("activity") ? factFrom(parameters.get("activity")) : null,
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

export function addressOf({ facts, activity, conditions, score, gap, shortest, ...plain }) {
  return {
    ...plain,
    fact: facts.map(factText),
    activity: activity !== facts[0] && plain.show === "statistics" && factText(activity),
    where: conditions.map(({ field, test, value }) => [field, test, value].join()),
    score: score || null,
    gap: gap || null,
    shortest: shortest || null,
  };
}

function shared({ conditions, source, phase, score }) {
  const metadata = conditions.map(({ field, test, value }) => ({ field, [test]: value }));
  return { cohort: { metadata, source: source || null }, phase: phase || null, minScore: score };
}

export function searchArguments(state) {
  const named = state.facts.map(({ subject, predicate, object }) => [subject, predicate !== IN_VIEW && object]);
  // A tag ties facts together, so only a name that several of them use has one.
  const tag = (name) => (state.same && name && named.filter((ends) => ends.includes(name)).length > 1 ? name : null);
  const pattern = state.facts.map(({ subject, predicate, object }) => ({
    subject: subject || null,
    subjectTag: tag(subject),
    ...(predicate !== IN_VIEW && {
      acting: predicate === ANY_ACTION,
      predicate: predicate === ANY_ACTION ? null : predicate,
      object: object || null,
      objectTag: object === subject ? null : tag(object), // a grasper can only be left of another one
    }),
  }));
  return { ...shared(state), pattern, gap: state.gap, minLength: state.shortest };
}

export function statisticsArguments(state) {
  const { subject, predicate, object } = state.activity;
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
