// The moments that a pattern finds, by operation.

import { link, momentLink } from "../core/address.js";
import { graphql, pages } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { casesBySource, clock, counted, duration, span } from "../core/format.js";
import { button } from "../parts/controls.js";
import { csvButton } from "../parts/csv.js";
import { exclusions } from "../parts/exclusions.js";
import { placed } from "../parts/phases.js";
import { emptyState, errorState, loadingState } from "../parts/states.js";
import { searchArguments } from "./state.js";
import { thumbnailMaker } from "./thumbnails.js";

const search = (first, fields) => `query(
  $pattern: [Fact!]!, $cohort: Cohort, $phase: String, $minScore: Float!, $gap: Float!, $minLength: Float!, $after: String
) {
  search(
    pattern: $pattern, cohort: $cohort, phase: $phase, minScore: $minScore, gap: $gap, minLength: $minLength,
    first: ${first}, after: $after
  ) { ${fields} pageInfo { hasNextPage endCursor } }
}`;
const PAGE = search(100, "nodes { video source start end picture } sources excluded { video reason }");
const CSV = search(1000, "csv");

export async function findMatches(state, videos, signal) {
  const variables = searchArguments(state);
  const pageAfter = async (after) => (await graphql(PAGE, { ...variables, after }, signal)).search;
  const first = await pageAfter(null);
  const searched = `Searched ${casesBySource(first.sources)}.`;
  if (!first.nodes.length) {
    const title = Object.keys(first.sources).length ? "No moment matches" : "No case can be searched for this";
    return [emptyState(title, searched), exclusions(first.excluded)];
  }
  const [title, list, foot] = [h("h2"), h("div.matches"), h("div.more")];
  const [sections, thumbnail, score] = [new Map(), thumbnailMaker(signal), state.score || null];
  const { source } = state;
  let count = 0;

  function add({ nodes, pageInfo }) {
    for (const match of nodes) {
      if (!sections.has(match.video)) {
        sections.set(match.video, videoSection(match, source, videos.find(({ id }) => id === match.video)?.duration));
        list.append(sections.get(match.video).element);
      }
      sections
        .get(match.video)
        .add(match, momentLink({ ...match, source }, { score }), match.picture && thumbnail(match.video, match.start));
    }
    const found = `${counted((count += nodes.length), "moment")} in ${counted(sections.size, "operation")}`;
    title.textContent = pageInfo.hasNextPage ? `The first ${found}` : found;
    fill(foot, pageInfo.hasNextPage && button("Show more", () => more(pageInfo.endCursor)));
  }

  async function more(after) {
    fill(foot, loadingState());
    const again = () => button("Try again", () => more(after));
    await pageAfter(after).then(add, (error) => signal.aborted || fill(foot, errorState(error), again()));
  }

  add(first);
  const head = h(
    "header.result-head",
    h("div", title, h("p.muted", searched)),
    csvButton("moments", () => allAsCsv(variables, signal)),
  );
  return [head, exclusions(first.excluded), list, foot];
}

/** Every match, not only those on screen. Each page repeats the header. */
async function allAsCsv(variables, signal) {
  let text = "";
  for await (const { csv } of pages(CSV, variables, signal)) text += text ? csv.slice(csv.indexOf("\n") + 1) : csv;
  return text;
}

function videoSection({ video, source }, chosenSource, length) {
  const [strip, cards] = [h("div.strip", { title: "Where the moments are in the operation" }), h("div.cards")];
  const name = h("h3", h("a", { href: link("operation", { video, source: chosenSource }) }, video));
  const head = h(
    "header",
    name,
    h("span.badge", { class: source === "model" && "model" }, source),
    length > 0 && [strip, h("span.muted", clock(length, 0))],
  );
  return {
    element: h("section.panel.video-matches", head, cards),
    add(match, href, picture) {
      if (length > 0) strip.append(h("span.hit", { style: placed(match, { start: 0, end: length }) }));
      const label = [span(match), h("span.muted", duration(match.end - match.start))];
      cards.append(picture ? h("a.card", { href }, picture, h("span.label", label)) : h("a.chip", { href }, label));
    },
  };
}
