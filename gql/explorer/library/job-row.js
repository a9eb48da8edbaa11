import { link } from "../core/address.js";
import { fill, h } from "../core/dom.js";
import { clock, counted, duration, number } from "../core/format.js";
import { forExplorer } from "../core/problem.js";
import { button } from "../parts/controls.js";

export const JOB_FIELDS = "id video status created framesDone framesExpected secondsLeft error stoppedAt skipped";
/** In the order in which jobs are listed, each with what can be done to it. */
export const STATUSES = new Map([
  ["RUNNING", { name: "running", actions: ["Cancel"] }],
  ["FAILED", { name: "failed", actions: ["Retry", "Dismiss"] }],
  ["PARTIAL", { name: "cut short", actions: ["Retry", "Dismiss"], hasRun: true }],
  ["QUEUED", { name: "queued", actions: ["Cancel"] }],
  ["CANCELLED", { name: "cancelled", actions: ["Retry", "Dismiss"] }],
  ["DONE", { name: "done", actions: ["Dismiss"], hasRun: true }],
]);

/** A row lasts as long as its job's status, so that progress never replaces a button under the pointer. */
export function jobRow({ video, status }, onAction) {
  const { name, actions, hasRun } = STATUSES.get(status);
  const [bar, detail] = [
    status === "RUNNING" && h("progress", { value: 0, "aria-label": `Progress of ${video}` }),
    h("span.muted"),
  ];
  const buttons = actions.map((action) => button(action, () => act(action), "quiet"));
  const element = h(
    "li.job",
    hasRun ? h("a.video", { href: link("operation", { video, source: "model" }) }, video) : h("span.video", video),
    h(`span.badge.${status.toLowerCase()}`, name),
    h("span.detail", bar, detail),
    h("span.actions", buttons),
  );

  async function act(action) {
    for (const each of buttons) each.disabled = true;
    await onAction(action);
    for (const each of buttons) each.disabled = false;
  }

  function update(job, hasWorker) {
    if (bar && job.framesExpected) bar.value = Math.min(1, job.framesDone / job.framesExpected);
    fill(detail, describe(job, hasWorker));
  }

  return { element, update };
}

function describe({ status, framesDone, framesExpected, secondsLeft, error, stoppedAt, skipped }, hasWorker) {
  if (status === "QUEUED" && !hasWorker) return "This server runs no worker, so the job waits for one elsewhere.";
  if (status === "RUNNING" && !framesExpected) return "Starting";
  if (status === "RUNNING") {
    const left = secondsLeft === null ? "" : `, about ${duration(Math.ceil(secondsLeft))} left`;
    return `${number(framesDone)} of ${counted(framesExpected, "frame")}${left}`;
  }
  if (status === "PARTIAL" && stoppedAt !== null)
    return `The file is damaged after ${clock(stoppedAt, 0)}. What came before is stored.`;
  if (status === "DONE")
    return skipped ? "Already stored, and that run was kept" : counted(framesDone, "frame");
  return error && forExplorer(error);
}
