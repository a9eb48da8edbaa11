import { graphql } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { button, checkbox, field, form, select, submitButton } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { errorState, withCommands } from "../parts/states.js";

const INGEST = `mutation($path: String!, $id: ID, $fps: Float!, $everyFrame: Boolean!, $join: Boolean!) {
  ingest(path: $path, id: $id, fps: $fps, everyFrame: $everyFrame, join: $join) { id }
}`;
const RATES = [
  ["1", "1 frame a second"],
  ["2", "2 frames a second"],
  ["5", "5 frames a second"],
  ["all", "Every frame"],
];
const NO_ROOT =
  "This server has no folder that it may read videos from. Start it with `GRAPHKB_MEDIA_ROOT` set to one, " +
  "or run `graphkb ingest PATH` in a terminal.";

/** The "Add videos" button, and its dialog. */
export function ingestButton(canIngest, onQueued) {
  const close = () => dialog.close();
  const title = h("h2", "Add videos");
  const content = canIngest
    ? ingestForm(title, close, onQueued)
    : h("div.stack", title, h("p", withCommands(NO_ROOT)), h("div.dialog-buttons", button("Close", close)));
  const dialog = h("dialog", { "aria-label": "Add videos" }, content);
  return [button([icon("plus"), "Add videos"], () => dialog.showModal(), "primary"), dialog];
}

function ingestForm(title, close, onQueued) {
  const path = h("input", { required: true, placeholder: "case01.mp4", spellcheck: "false" });
  const id = h("input", { placeholder: "By default, the file's name", spellcheck: "false" });
  const [rate, problem, start] = [select(RATES, "1"), h("div"), submitButton("Start")];
  let join = false;

  async function queue() {
    const everyFrame = rate.value === "all";
    const variables = {
      path: path.value.trim(),
      id: id.value.trim() || null,
      fps: everyFrame ? 1 : Number(rate.value),
      everyFrame,
      join,
    };
    start.disabled = true;
    fill(problem);
    try {
      await graphql(INGEST, variables);
      path.value = id.value = "";
      close();
      onQueued();
    } catch (error) {
      fill(problem, errorState(error));
    }
    start.disabled = false;
  }

  return form(
    ".stack",
    queue,
    title,
    field("Path", path),
    h(
      "p.hint",
      "A video or a folder under the server's media root; a single dot means all of it. Nothing is uploaded.",
    ),
    field("Id", id),
    h("p.hint", "Give one if the file's name identifies a patient. An id that exists has its model run replaced."),
    field("Analyse", rate),
    checkbox("The folder's videos are parts of one operation", join, (value) => (join = value)),
    problem,
    h("div.dialog-buttons", button("Cancel", close), start),
  );
}
