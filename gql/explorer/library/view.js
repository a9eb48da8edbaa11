// The stored videos, and the jobs that are adding more.

import { updateAddress } from "../core/address.js";
import { graphql } from "../core/api.js";
import { allVideos, loadVocabulary } from "../core/catalogue.js";
import { fill, h } from "../core/dom.js";
import { counted, duration } from "../core/format.js";
import { emptyStore } from "../parts/empty-store.js";
import { ingestButton } from "./ingest-dialog.js";
import { createJobs } from "./jobs.js";
import { VIDEO_FIELDS, videoTable } from "./videos.js";

export async function render(parameters, signal) {
  const state = { filter: parameters.get("filter") ?? "", sort: parameters.get("sort") ?? "" };
  const filter = h("input", { type: "search", value: state.filter, placeholder: "Filter", "aria-label": "Filter" });
  const [summary, listing] = [h("p.muted"), h("section.videos", { "aria-label": "Videos" })];
  let videos, vocabulary;

  function draw() {
    const seconds = videos.reduce((total, video) => total + video.duration, 0);
    summary.textContent = videos.length ? `${counted(videos.length, "operation")}, ${duration(seconds)} in all` : "";
    filter.hidden = !videos.length;
    fill(listing, videos.length ? videoTable(videos, vocabulary, state, sortBy) : emptyStore());
  }

  function change(changes) {
    updateAddress("library", Object.assign(state, changes));
    draw();
  }

  function sortBy(sort) {
    change({ sort });
    listing.querySelector("[aria-sort] button").focus();
  }

  async function loadVideos() {
    [videos, vocabulary] = await Promise.all([allVideos(VIDEO_FIELDS, signal), loadVocabulary(signal)]);
    draw();
  }

  filter.addEventListener("input", () => change({ filter: filter.value }));
  const jobs = createJobs(signal, loadVideos);
  // Jobs are read first, so that one that ends in between is noticed.
  const [{ canIngest }] = await Promise.all([graphql("{ canIngest }", {}, signal), jobs.refresh()]);
  await loadVideos();
  const head = h(
    "header.page-head",
    h("div", h("h1", "Library"), summary),
    filter,
    ingestButton(canIngest, jobs.reveal),
  );
  return h("div.page.library", head, jobs.element, listing);
}
