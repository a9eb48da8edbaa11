import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { Problem } from "../core/problem.js";
import { errorState } from "../parts/states.js";
import { schemaBrowser } from "./schema-browser.js";

const EXAMPLES = {
  "The videos": `{
  videos(first: 20) {
    nodes { id duration metadata runs { source frameCount } }
    pageInfo { hasNextPage endCursor }
  }
}`,
  "A frame's graph": `query($video: ID!, $time: Float!) {
  frame(video: $video, time: $time) {
    source
    objects { id name box score }
    relations(kind: ACTION) { subject { name } predicate object { name } score }
  }
}`,
  "Moments of a pattern": `query($instrument: String, $verb: String, $target: String) {
  search(pattern: [{subject: $instrument, predicate: $verb, object: $target}], minLength: 3, first: 10) {
    nodes { video start end }
    excluded { video reason }
  }
}`,
  "Order in time": `query($instrument: String, $other: String, $procedure: String) {
  order(first: {subject: $instrument}, second: {subject: $other}, order: BEFORE, cohort: {procedure: $procedure}) {
    count denominator
    cases { video holds }
  }
}`,
  "A cohort statistic": `query($instrument: String, $procedure: String) {
  statistics(activity: {subject: $instrument}, measure: DURATION, cohort: {procedure: $procedure}) {
    groups { denominator median q1 q3 }
    excluded { video reason }
  }
}`,
  "A question": `query($video: ID) {
  ask(question: "Which instruments were used?", video: $video) { answer text status confidence understood }
}`,
};

export const graphqlConsole = {
  language: "GraphQL",
  valuesName: "Variables",
  hint: "",
  runsFromAddress: false, // a link from someone else could hold a mutation
  examples: async () => [
    { title: "Examples", examples: Object.entries(EXAMPLES).map(([title, query]) => ({ title, query })) },
  ],
  reference: schemaBrowser,

  async run(query, variables, signal) {
    const { data, errors = [] } = await post(query, variables, signal);
    const located = ({ message, locations: [place] = [] }) =>
      place ? `Line ${place.line}, column ${place.column}: ${message}` : message;
    const reply = data && h("pre.panel.reply", { tabindex: 0, "aria-label": "Reply" }, JSON.stringify(data, null, 2));
    return [errors.map((error) => errorState(new Problem(located(error)))), reply];
  },
};
