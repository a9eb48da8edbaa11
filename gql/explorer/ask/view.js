// Questions on a page of their own.

import { numberFrom, pushAddress } from "../core/address.js";
import { allVideos, loadVocabulary } from "../core/catalogue.js";
import { h } from "../core/dom.js";
import { clock, parseClock } from "../core/format.js";
import { light } from "../operation/lighting.js";
import { createMoments, sceneOf } from "../operation/moments.js";
import { createStage } from "../operation/stage.js";
import { select } from "../parts/controls.js";
import { emptyStore } from "../parts/empty-store.js";
import { createAskPanel, questionFrom } from "./panel.js";

export async function render(parameters, signal) {
  const fields = "duration hasMedia phases { name } run { instruments }";
  const [videos, vocabulary] = await Promise.all([allVideos(fields, signal), loadVocabulary(signal)]);
  if (!videos.length) return emptyStore();
  const named = (id) => videos.find((video) => video.id === id) ?? { id, phases: [] };
  const question = questionFrom(parameters);
  const scope = question?.about ?? "cohort";

  const picker = select(
    videos.map(({ id }) => [id, id]),
    parameters.get("video") || videos[0].id,
    () => panel.suggest(),
    "Video",
  );
  const time = h("input.time", { value: clock(numberFrom(parameters, "at", 0), 6), "aria-label": "Time" });
  const timeLabel = h("label.inline", h("span.muted", "at"), time);
  time.addEventListener("input", () => {
    time.setCustomValidity(parseClock(time.value) === null ? "Give seconds, mm:ss or h:mm:ss." : "");
    panel.suggest();
  });

  function showScope(chosen) {
    picker.hidden = chosen === "cohort";
    timeLabel.hidden = time.disabled = chosen !== "frame";
  }

  const panel = createAskPanel({
    question,
    vocabulary,
    scope,
    signal,
    context: [picker, timeLabel],
    about: () => ({ video: named(picker.value), time: parseClock(time.value) ?? 0, source: null }),
    onScope: showScope,
    onAsk: (asked) => pushAddress("ask", { ...asked, video: asked?.about !== "cohort" && picker.value }),
    illustrate: (answer, own) => evidencePicture(answer, named(answer.video), own),
  });
  showScope(scope);
  panel.suggest();
  panel.restore();
  const intro = h("p.muted", "About a frame, an operation or the cohort. Every answer shows what it rests on.");
  return h("div.page.narrow.ask", h("header.page-head", h("div", h("h1", "Ask"), intro)), panel.element);
}

/** The frame that the answer is about, with its evidence lit up. */
async function evidencePicture({ time, source, evidence }, video, signal) {
  if (time === null || !source || !(video.hasMedia || evidence.objects.some((item) => item.box))) return null;
  const moment = await createMoments(video, [{ source, start: 0, end: Infinity }], signal)(time);
  const stage = createStage(signal, () => light(stage.element, evidence));
  stage.show(moment, sceneOf(moment.frame, 0));
  return stage.element;
}
