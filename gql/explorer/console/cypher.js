import { fetchJson, post, problemIn } from "../core/api.js";
import { loadVocabulary } from "../core/catalogue.js";
import { fill, h } from "../core/dom.js";
import { counted, number } from "../core/format.js";
import { segmented } from "../parts/controls.js";
import { csvButton } from "../parts/csv.js";
import { emptyState, notice } from "../parts/states.js";
import { valueTable } from "../parts/table.js";
import { isPlan, locatedError, planTable } from "./cypher-reports.js";
import { graphIn, network } from "./network.js";

const MOST_ROWS = 1000;
const CYPHER = `query($query: String!, $parameters: JSON) {
  cypher(query: $query, parameters: $parameters, limit: ${MOST_ROWS}) { columns rows truncated csv }
}`;

export const cypher = {
  language: "Cypher",
  valuesName: "Parameters",
  hint: "Read-only",
  runsFromAddress: true,

  /** The manual's, less those about names that this store does not have. */
  async examples(signal) {
    const address = new URL("cookbook.json", import.meta.url);
    const [sections, { objects, verbs }] = await Promise.all([fetchJson(address, signal), loadVocabulary(signal)]);
    const fits = ({ names }) => names.every((name) => objects.includes(name) || verbs.includes(name));
    return sections.map((section) => ({ ...section, examples: section.examples.filter(fits) }));
  },

  async run(query, parameters, signal) {
    const reply = await post(CYPHER, { query, parameters }, signal);
    if (reply.errors) return locatedError(reply.errors[0].message, query) ?? Promise.reject(problemIn(reply));
    const { columns, rows, truncated, csv } = reply.data.cypher;
    if (isPlan(columns)) return [h("header.result-head", h("h2", "The plan")), planTable(rows)];
    const cut =
      truncated &&
      notice(`There are more than these ${number(rows.length)} rows. Narrow the query, or page it with SKIP.`);
    if (!rows.length) return cut || emptyState("No rows", "The query ran, and found nothing.");
    const graph = graphIn(rows);
    const body = h("div");
    const show = (form) => fill(body, form === "graph" ? network(graph) : valueTable(columns, rows));
    const hasGraph = graph.nodes.length > 0;
    const first = hasGraph && graph.edges.length ? "graph" : "table";
    show(first);
    const forms =
      hasGraph &&
      segmented(
        "Show as",
        [
          ["table", "Table"],
          ["graph", "Graph"],
        ],
        first,
        show,
      ).element;
    const title = h("h2", `${truncated ? "The first " : ""}${counted(rows.length, "row")}`);
    return [
      h(
        "header.result-head",
        title,
        forms,
        csvButton("cypher", () => csv),
      ),
      cut,
      body,
    ];
  },
};
