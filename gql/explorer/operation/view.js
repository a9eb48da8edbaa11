// One operation: its picture, scene graph, timeline and questions, kept at one time.

import { createAskPanel, questionFrom } from "../ask/panel.js";
import { link, numberFrom, pushAddress, spanFrom, updateAddress } from "../core/address.js";
import { graphql } from "../core/api.js";
import { loadVocabulary } from "../core/catalogue.js";
import { h } from "../core/dom.js";
import { emptyStore } from "../parts/empty-store.js";
import { emptyState, errorState, loadingState } from "../parts/states.js";
import { listenToKeys } from "./keys.js";
import { createMoments } from "./moments.js";
import { createPlayer } from "./player.js";
import { createScenePanels } from "./scene-panels.js";
import { holdsTime, RUN_FIELDS, runOf, sourcesOf } from "./sources.js";
import { createTimeline } from "./timeline.js";
import { createToolbar } from "./toolbar.js";
import { createTransport } from "./transport.js";

const VIDEO = `query($id: ID!) {
  video(id: $id) {
    id duration procedure metadata hasMedia phaseSources
    phases { name }
    outOfBody { start end }
    run { ${RUN_FIELDS} }
    runs { ${RUN_FIELDS} }
  }
}`;
const TIMELINE = `query($video: ID!, $source: String, $hasRun: Boolean!) {
  video(id: $video) { phases(source: $source) { name start end source } }
  timeline(video: $video, source: $source) @include(if: $hasRun) {
    truncated lanes { subject kind verb target starts ends scores sources }
  }
}`;

export async function render(parameters, signal) {
  const id =
    parameters.get("video") || (await graphql("{ videos(first: 1) { nodes { id } } }", {}, signal)).videos.nodes[0]?.id;
  if (!id) return emptyStore();
  const [{ video }, vocabulary] = await Promise.all([graphql(VIDEO, { id }, signal), loadVocabulary(signal)]);
  if (!video)
    return emptyState(`There is no video “${id}”`, null, h("a", { href: link("library") }, "See the library"));
  document.title = `${video.id} · graphkb`;
  return operation(video, vocabulary, parameters, signal);
}

function operation(video, vocabulary, parameters, signal) {
  const offered = (source) => (sourcesOf(video).includes(source) ? source : null);
  let run, lanes, answer;
  const state = {
    source: offered(parameters.get("source")),
    score: Math.min(1, numberFrom(parameters, "score", 0)),
    zoom: spanFrom(parameters, "zoom"),
    mark: spanFrom(parameters, "mark"),
    question: questionFrom(parameters),
  };

  const player = createPlayer(video.duration, signal, showPlayer);
  const panels = createScenePanels(video, signal, (source) => visit({ source, start: player.time }));
  const transport = createTransport(player, video, (isOn) => panels.element.classList.toggle("no-boxes", !isOn));
  const toolbar = createToolbar({
    video,
    showsProcedure: vocabulary.procedures.length > 1,
    state,
    signal,
    onSource: (source) => switchRun(source, player.time),
    onScore: setScore,
    address: () => link("operation", addressState()),
  });
  const timeline = createTimeline({
    video,
    phaseNames: vocabulary.of(video.procedure).phases,
    zoom: state.zoom,
    signal,
    onSeek: player.seek,
    onZoom: (zoom) => remember({ zoom }),
  });
  const panel = createAskPanel({
    question: state.question,
    vocabulary,
    signal,
    about: () => ({ video, time: player.time, source: state.source }),
    onAsk(question) {
      if (player.isPlaying) player.pause();
      remember({ question });
      showAnswer(null);
    },
    onAnswer(found, isRestored) {
      showAnswer(found);
      if (!isRestored && found.video === video.id && found.time !== null)
        visit({ source: found.source ?? state.source, start: found.time, isFrame: true });
    },
    here: { video: video.id, visit },
  });

  function addressState() {
    const { source, score, zoom, mark, question } = state;
    const written = (span, decimals) =>
      span && [span.start, span.end].map((time) => Number(time.toFixed(decimals))).join("-");
    const t = Number(player.time.toFixed(6));
    return {
      video: video.id,
      t,
      source,
      score: score || null,
      mark: written(mark, 6),
      zoom: written(zoom, 2),
      ...question,
    };
  }

  function remember(changes) {
    Object.assign(state, changes);
    updateAddress("operation", addressState());
  }

  function showPlayer() {
    const { moment, error, time, isPlaying, isWaiting } = player;
    if (error) panels.showError(error, time, () => player.seek(time));
    else if (moment) panels.show(moment, run, state.score);
    panels.element.setAttribute("aria-busy", isWaiting);
    transport.update();
    timeline.showTime(time);
    showEvidence();
    remember({});
    if (isPlaying || isWaiting) panel.holdSuggestions();
    else panel.suggest(Boolean(moment?.frame));
  }

  /** Objects are numbered within a frame of a run, so they light up only there. */
  function showEvidence() {
    const frame = player.moment?.frame;
    const isHere = answer?.video === video.id && answer.source === frame?.source && answer.time === frame?.time;
    panels.showEvidence(isHere ? answer.evidence : null);
  }

  function showAnswer(found) {
    answer = found;
    const intervals = answer?.evidence.intervals.filter((interval) => interval.video === video.id) ?? [];
    timeline.mark(intervals.length ? intervals : [state.mark].filter(Boolean));
    showEvidence();
  }

  /** Following evidence is a step that Back undoes. A frame that is shown as it is needs no other source. */
  function visit({ source, start, isFrame }) {
    const isShown = isFrame && run?.stretches.some((each) => each.source === source && holdsTime(each, start));
    const shown = isShown ? state.source : offered(source);
    pushAddress("operation", { ...addressState(), source: shown, t: start });
    if (shown === state.source) player.seek(start);
    else switchRun(shown, start);
  }

  /** The answer follows the source, so that the address always gives what is on screen. */
  function switchRun(source, time) {
    openRun(source, time);
    showAnswer(null);
    panel.restore();
  }

  function setScore(score) {
    remember({ score });
    if (lanes) timeline.showRun(run, lanes, score);
    showPlayer();
  }

  async function openRun(source, time) {
    [run, state.source] = [runOf(video, source), source];
    toolbar.showSource(source);
    element.classList.toggle("no-picture", !video.hasMedia && !run?.covers.includes("boxes"));
    player.open(createMoments(video, run?.stretches ?? [], signal), run?.spans ?? [], time);
    await loadLanes();
  }

  async function loadLanes() {
    const { source } = state;
    lanes = null;
    timeline.showInstead(loadingState());
    try {
      const found = await graphql(TIMELINE, { video: video.id, source, hasRun: run !== null }, signal);
      if (source !== state.source) return;
      timeline.showPhases(found.video?.phases ?? []);
      lanes = found.timeline;
      if (lanes) timeline.showRun(run, lanes, state.score);
      else timeline.showInstead(null);
    } catch (error) {
      if (source === state.source && !signal.aborted) timeline.showInstead(errorState(error, loadLanes));
    }
  }

  const element = h(
    "div.operation",
    toolbar.element,
    h(
      "div.watch",
      !video.hasMedia && h("p.no-media", "This video has no pictures, since no file is attached to it."),
      panels.element,
      transport.element,
      timeline.element,
    ),
    h("aside.panel.questions", h("header", h("h2", "Ask")), panel.element),
  );
  listenToKeys({ player, transport, timeline, panel }, signal);
  showAnswer(null);
  const start = numberFrom(parameters, "t", runOf(video, state.source)?.spans[0]?.start ?? 0);
  openRun(state.source, start).then(toolbar.listVideos);
  panel.restore();
  return element;
}
