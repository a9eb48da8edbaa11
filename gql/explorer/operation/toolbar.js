import { link } from "../core/address.js";
import { allVideos } from "../core/catalogue.js";
import { fill, h } from "../core/dom.js";
import { ALL_SOURCES, metadataText, sourceName, words } from "../core/format.js";
import { button, scoreSlider, segmented, select } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { procedureName } from "../parts/procedures.js";
import { keysButton } from "./keys.js";
import { sourcesOf } from "./sources.js";

export function createToolbar({ video, showsProcedure, state, signal, onSource, onScore, address }) {
  const choices = [[null, ALL_SOURCES], ...sourcesOf(video).map((source) => [source, sourceName(source)])];
  const sources = segmented("Source", choices, state.source, onSource);
  const score = h("label.inline", h("span.muted", "Minimum score"), scoreSlider(state.score, onScore));
  const facts = Object.entries(video.metadata).map(([name, value]) =>
    h("li", h("span.muted", words(name)), ` ${metadataText(value)}`),
  );
  const picker = videoPicker(video);
  const element = h(
    "div.toolbar",
    h("h1.picker", picker),
    showsProcedure && h("span.badge", procedureName(video.procedure)),
    h("ul.metadata", { "aria-label": "Case metadata" }, facts),
    video.runs.length > 0 && score,
    choices.length > 1 && sources.element,
    copyLinkButton(address),
    keysButton(),
  );
  return { element, showSource: sources.choose, listVideos: () => listVideos(picker, signal) };
}

function videoPicker(video) {
  return select([[video.id, video.id]], video.id, (id) => (location.hash = link("operation", { video: id })), "Video");
}

async function listVideos(picker, signal) {
  const videos = await allVideos("", signal).catch(() => null); // without it, the Library still leads to the others
  const chosen = picker.value;
  if (videos)
    fill(
      picker,
      videos.map(({ id }) => h("option", { value: id }, id)),
    ).value = chosen;
}

function copyLinkButton(address) {
  const label = h("span", "Copy link");
  async function copy() {
    const { href } = new URL(address(), location.href);
    try {
      await navigator.clipboard.writeText(href);
      label.textContent = "Copied";
      setTimeout(() => (label.textContent = "Copy link"), 1500);
    } catch {
      prompt("The link to this moment:", href); // plain HTTP on a network has no clipboard
    }
  }
  return button([icon("link"), label], copy, "quiet");
}
