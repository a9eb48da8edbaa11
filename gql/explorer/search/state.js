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

/** Something that the store holds, for a form to start from. */
export function commonFact({ commonActions, commonInstruments }) {
  return factFrom(commonActions[0] ?? commonInstruments[0] ?? "");
}

/** After a change of procedure, what its vocabulary lacks goes. */
export function fitTo(state, names) {
  const isKnown = (name, ...lists) => !name || lists.flat().includes(name);
  const fits = ({ subject, predicate, object }) =>
    isKnown(subject, names.objects) &&
    isKnown(object, names.objects) &&
    isKnown(predicate, ANY_ACTION, names.verbs, names.placings);
  const facts = state.facts.filter(fits);
  state.facts = facts.length ? facts : [commonFact(names)];
  if (!fits(state.activity)) state.activity = null;
  if (!isKnown(state.phase, names.phases)) state.phase = "";
  if (!isKnown(state.source, names.sources)) state.source = "";
}

export function stateFrom(parameters, vocabulary) {
  const facts = parameters.getAll("fact").map(factFrom);
  const conditions = parameters.getAll("where").map((text) => {
    const [field, test, ...value] = text.split(",");
    return { field, test, value: value.join(",") };
  });
  return {
    show: choiceFrom(parameters, "show", ["moments", "statistics"]),
    facts: facts.length ? facts : [commonFact(vocabulary.of(parameters.get("procedure")))],
    activity: parameters.has("activity") ? factFrom(parameters.get("activity")) : null,
    conditions,
    ...Object.fromEntries(["procedure", "phase", "source", "by"].map((name) => [name, parameters.get(name) ?? ""])),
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

function shared({ conditions, source, procedure, phase, score }) {
  const metadata = conditions.map(({ field, test, value }) => ({ field, [test]: value }));
  const cohort = { metadata, source: source || null, procedure: procedure || null };
  return { cohort, phase: phase || null, minScore: score };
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
      objectTag: object === subject ? null : tag(object), // a thing can only be left of another one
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
