// The ingestion jobs, kept up to date.

import { graphql } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { WouldReplace } from "../core/problem.js";
import { errorState, notice } from "../parts/states.js";
import { openDialog } from "./dialog.js";
import { JOB_FIELDS, jobRow, STATUSES } from "./job-row.js";

const MOST_JOBS = 500;
// The running jobs are the oldest of a long queue, and may not be among the newest.
const JOBS = `{
  newest: jobs(first: ${MOST_JOBS}) { nodes { ${JOB_FIELDS} } pageInfo { hasNextPage } }
  running: jobs(status: RUNNING) { nodes { ${JOB_FIELDS} } }
  hasWorker
}`;
const MUTATIONS = {
  Cancel: "cancelJob(id: $id)",
  Retry: "retryJob(id: $id)",
  Replace: "retryJob(id: $id, replace: true)",
  Dismiss: "dismissJob(id: $id)",
};
const [BUSY_MS, IDLE_MS] = [1000, 5000];

export function createJobs(signal) {
  const [counts, list, cut] = [h("span.muted"), h("ul"), h("div")];
  const [outage, refusal] = [h("div"), h("div")];
  const details = h("details.panel", { hidden: true }, h("summary", "Jobs", counts), list, cut);
  const element = h("section.jobs", { "aria-label": "Jobs" }, outage, refusal, details);
  let rows = new Map();
  let wasBusy = false;
  let timer, latest;
  signal.addEventListener("abort", () => clearTimeout(timer));

  async function refresh() {
    const own = (latest = Symbol());
    clearTimeout(timer);
    try {
      const found = await graphql(JOBS, {}, signal);
      if (own === latest) show(found);
      fill(outage);
    } catch (error) {
      if (!signal.aborted) fill(outage, errorState(error));
    }
    if (own === latest && !signal.aborted) timer = setTimeout(refresh, wasBusy ? BUSY_MS : IDLE_MS);
  }

  async function change(job, action) {
    fill(refusal);
    try {
      await graphql(`mutation($id: ID!) { ${MUTATIONS[action]} { id } }`, { id: job.id });
    } catch (error) {
      if (error instanceof WouldReplace) askToReplace(job);
      else fill(refusal, errorState(error));
    }
    await refresh();
  }

  function askToReplace(job) {
    const title = `Replace the run of ${job.video}?`;
    const content = h("p", "Another run was stored under this id after the job was made. Retrying replaces it.");
    openDialog({ title, content, action: "Replace", act: () => change(job, "Replace"), isDestructive: true }, signal);
  }

  function show({ newest, running, hasWorker }) {
    const all = [...new Map([...newest.nodes, ...running.nodes].map((job) => [job.id, job])).values()];
    const groups = [...STATUSES].map(([status, { name }]) => [name, all.filter((job) => job.status === status)]);
    counts.textContent = groups
      .filter(([, jobs]) => jobs.length)
      .map(([name, jobs]) => `${number(jobs.length)} ${name}`)
      .join(", ");
    const ordered = groups.flatMap(([name, jobs]) => (name === "queued" ? jobs.reverse() : jobs));
    showRows(ordered, hasWorker);
    fill(cut, newest.pageInfo.hasNextPage && notice(`These are the newest ${MOST_JOBS} jobs.`));
    const isBusy = all.some(({ status }) => status === "RUNNING" || status === "QUEUED");
    details.hidden = !all.length;
    details.open ||= isBusy && !wasBusy;
    wasBusy = isBusy;
  }

  function showRows(jobs, hasWorker) {
    const before = rows;
    rows = new Map();
    for (const job of jobs) {
      const key = `${job.id} ${job.status}`;
      rows.set(key, before.get(key) ?? jobRow(job, (action) => change(job, action)));
      rows.get(key).update(job, hasWorker);
    }
    if ([...rows.keys()].join() !== [...before.keys()].join())
      fill(
        list,
        [...rows.values()].map((row) => row.element),
      );
  }

  return {
    element,
    refresh,
    reveal() {
      details.open = true;
      return refresh();
    },
  };
}
