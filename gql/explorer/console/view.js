// Cypher and GraphQL, typed by hand.

import { choiceFrom, link, pushAddress, updateAddress } from "../core/address.js";
import { graphql } from "../core/api.js";
import { allVideos } from "../core/catalogue.js";
import { h } from "../core/dom.js";
import { segmented, suggestionList } from "../parts/controls.js";
import { createRegion, emptyState } from "../parts/states.js";
import { cypher } from "./cypher.js";
import { createEditor, parseValues } from "./editor.js";
import { graphqlConsole } from "./graphql.js";

const CONSOLES = { cypher, graphql: graphqlConsole };
const SAMPLE = `query($id: ID!) {
  video(id: $id) {
    procedure
    run { instruments }
    frames(first: 1) { nodes { time } }
    events(actions: true, first: 1) { nodes { start subject verb target } }
  }
}`;
const drafts = new Map(); // each language's last address, so that switching loses no typing

export async function render(parameters, signal) {
  const language = choiceFrom(parameters, "language", Object.keys(CONSOLES));
  const chosen = CONSOLES[language];
  const [sections, reference, sample] = await Promise.all([
    chosen.examples(signal),
    chosen.reference?.(signal),
    sampleValues(signal),
  ]);
  const results = createRegion(signal, emptyState("Nothing has run yet", "Choose an example, or write a query."));
  const valuesFor = (query) => {
    const used = Object.entries(sample).filter(([name]) => query.includes(`$${name}`));
    return used.length ? JSON.stringify(Object.fromEntries(used)) : "";
  };
  const opening = sections[0].examples[0].query;
  const editor = createEditor({
    ...chosen,
    query: parameters.get("query") ?? opening,
    values: parameters.get("values") ?? "",
    onRun: submit,
    onEdit: () => updateAddress("console", { language, ...editor.read() }),
  });

  function run() {
    const { query, values } = editor.read();
    results.load((own) => {
      const given = parseValues(values, chosen.valuesName);
      Object.assign(sample, given); // the next example is about the same video
      return chosen.run(query, given, own);
    });
  }

  function submit() {
    pushAddress("console", { language, ...editor.read(), run: chosen.runsFromAddress });
    run();
  }

  function runExample({ query }) {
    editor.set(query, valuesFor(query));
    submit();
    editor.element.scrollIntoView({ block: "nearest" });
  }

  const languages = Object.entries(CONSOLES).map(([key, item]) => [key, item.language]);
  const tabs = segmented("Language", languages, language, (other) => {
    drafts.set(language, link("console", { language, ...editor.read() }));
    if (other !== language) location.hash = drafts.get(other) ?? link("console", { language: other });
  });
  const examples = sections.map((section) => suggestionList(section.title, section.examples, runExample));
  if (parameters.has("run") && chosen.runsFromAddress) run();
  results.element.classList.add("results");
  return h(
    "div.page.split.console",
    h(
      "aside.panel.sidebar",
      h("h1", "Console"),
      tabs.element,
      h("div.reference", h("div.suggestions", examples), reference),
    ),
    h("div.stack", editor.element, results.element),
  );
}

/** For the examples that take them: the video that records the most, and something that happens in it. */
async function sampleValues(signal) {
  const richness = ({ run }) => run?.covers.length ?? 0;
  const [richest] = (await allVideos("run { covers }", signal)).sort((a, b) => richness(b) - richness(a));
  if (!richest) return { video: "case01", time: 0 };
  const { procedure, run, events, frames } = (await graphql(SAMPLE, { id: richest.id }, signal)).video;
  const instruments = run?.instruments ?? [];
  const { start = frames.nodes[0]?.time ?? 0, subject = instruments[0], verb, target } = events.nodes[0] ?? {};
  const other = instruments.find((name) => name !== subject);
  return { video: richest.id, time: start, procedure, instrument: subject, other, verb, target };
}
