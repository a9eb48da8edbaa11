// The stored videos, and the jobs that are adding more.

import { updateAddress } from "../core/address.js";
import { graphql } from "../core/api.js";
import { allVideos, loadVocabulary } from "../core/catalogue.js";
import { onStoreChange } from "../core/changes.js";
import { fill, h } from "../core/dom.js";
import { counted, duration, number } from "../core/format.js";
import { button } from "../parts/controls.js";
import { emptyStore } from "../parts/empty-store.js";
import { icon } from "../parts/icons.js";
import { procedureMenu } from "../parts/procedures.js";
import { emptyState, errorState } from "../parts/states.js";
import { openDialog } from "./dialog.js";
import { filtered } from "./filter.js";
import { openIngestDialog } from "./ingest-dialog.js";
import { createJobs } from "./jobs.js";
import { VIDEO_FIELDS, videoTable } from "./videos.js";

const FILTERED = "The filter looks at ids, procedures, sources and metadata.";

export async function render(parameters, signal) {
  const state = Object.fromEntries(["filter", "sort", "procedure"].map((name) => [name, parameters.get(name) ?? ""]));
  const filter = h("input", { type: "search", value: state.filter, placeholder: "Filter", "aria-label": "Filter" });
  const [summary, listing] = [h("p.muted"), h("section.videos", { "aria-label": "Videos" })];
  const procedurePlace = h("span");
  let videos = [];
  let vocabulary, latest;

  function draw() {
    const shown = filtered(videos, state.filter).filter(({ procedure }) => ["", procedure].includes(state.procedure));
    const seconds = shown.reduce((total, video) => total + video.duration, 0);
    const share = shown.length < videos.length ? `${number(shown.length)} of ` : "";
    const count = share + counted(videos.length, "operation");
    summary.textContent = videos.length ? `${count}, ${duration(seconds)} in all` : "";
    filter.hidden = !videos.length;
    if (!videos.length) return fill(listing, emptyStore());
    if (!shown.length) return fill(listing, emptyState("No operation matches", FILTERED));
    const left = listing.querySelector(".table")?.scrollLeft ?? 0;
    fill(listing, videoTable(videos, shown, vocabulary, { sort: state.sort, onSort: sortBy, onDelete: askToDelete }));
    listing.querySelector(".table").scrollLeft = left;
  }

  function change(changes) {
    updateAddress("library", Object.assign(state, changes));
    draw();
  }

  function sortBy(sort) {
    change({ sort });
    listing.querySelector("[aria-sort] button").focus();
  }

  function askToDelete({ id }) {
    async function act() {
      await graphql("mutation($id: ID!) { deleteVideo(id: $id) }", { id });
      await refresh();
    }
    const content = h("p", "Its runs, labels, phases, metadata and jobs go for good. Its video file is left alone.");
    openDialog({ title: `Delete ${id}?`, content, action: "Delete", act, isDestructive: true }, signal);
  }

  async function refresh() {
    const own = (latest = Symbol());
    try {
      const found = await Promise.all([allVideos(VIDEO_FIELDS, signal), loadVocabulary(signal), jobs.refresh()]);
      if (own !== latest) return;
      [videos, vocabulary] = found;
      const menu = procedureMenu(vocabulary.procedures, state.procedure, (procedure) => change({ procedure }));
      fill(procedurePlace, menu).hidden = !menu;
      draw();
    } catch (error) {
      if (own !== latest || signal.aborted) return;
      videos = []; // one of them may have been deleted
      draw();
      fill(listing, errorState(error, refresh));
    }
  }

  filter.addEventListener("input", () => change({ filter: filter.value }));
  const jobs = createJobs(signal);
  onStoreChange(refresh, signal);
  const [server] = await Promise.all([graphql("{ canIngest models procedures { name } }", {}, signal), refresh()]);
  const add = button([icon("plus"), "Add videos"], () => openIngestDialog(server, jobs.reveal, signal), "primary");
  const head = h("header.page-head", h("div", h("h1", "Library"), summary), procedurePlace, filter, add);
  return h("div.page.library", head, jobs.element, listing);
}
