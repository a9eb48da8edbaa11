import { graphql } from "../core/api.js";
import { h } from "../core/dom.js";
import { capitalised } from "../core/format.js";
import { checkbox, field, select } from "../parts/controls.js";
import { withCommands } from "../parts/states.js";
import { openDialog } from "./dialog.js";

const INGEST = `mutation(
  $path: String!, $id: ID, $model: String, $fps: Float, $everyFrame: Boolean!, $join: Boolean!, $stills: Boolean,
  $imageRate: Float, $replace: Boolean!, $procedure: String
) {
  ingest(
    path: $path, id: $id, model: $model, fps: $fps, everyFrame: $everyFrame, join: $join, stills: $stills,
    imageRate: $imageRate, replace: $replace, procedure: $procedure
  ) { id }
}`;
const RATES = [
  ["", "As stored, or else 1 frame a second"],
  ["1", "1 frame a second"],
  ["2", "2 frames a second"],
  ["5", "5 frames a second"],
  ["all", "Every frame"],
];
const NO_ROOT =
  "This server has no folder that it may read videos from. Whoever runs it can name one as `GRAPHKB_MEDIA_ROOT`.";

export function openIngestDialog({ canIngest, models, procedures }, onQueued, signal) {
  const title = "Add videos";
  if (!canIngest) return openDialog({ title, content: h("p", withCommands(NO_ROOT)) }, signal);
  const path = h("input", { required: true, placeholder: "case01.mp4", spellcheck: "false" });
  const id = h("input", { placeholder: "By default, the file's name", spellcheck: "false" });
  const known = procedures.map(({ name }) => h("option", name));
  const procedure = h("input", { list: "procedures", placeholder: "As stored, or else the model's own" });
  const named = models.map((name) => [name, capitalised(name)]);
  const model = select([["", "As stored, or else the default"], ...named], "");
  const rate = select(RATES, "");
  const imageRate = h("input", { type: "number", step: "any", placeholder: "Such as 25, for numbered video frames" });
  const ticked = { join: false, stills: null, replace: false };

  async function act() {
    await graphql(INGEST, {
      path: path.value.trim(),
      id: id.value.trim() || null,
      procedure: procedure.value.trim() || null,
      model: model.value || null,
      fps: Number(rate.value) || null,
      everyFrame: rate.value === "all",
      imageRate: imageRate.value ? imageRate.valueAsNumber : null,
      ...ticked,
    });
    onQueued();
  }

  const option = (name, label) => checkbox(label, false, (value) => (ticked[name] = value));
  const content = [
    field("Path", path),
    h(
      "p.hint",
      "A video or a folder under the server's media root; a single dot means all of it. Nothing is uploaded.",
    ),
    field("Id", id),
    h("p.hint", "Give one if the file's name identifies a patient."),
    field("Procedure", procedure),
    h("datalist", { id: "procedures" }, known),
    field("Model", model),
    field("Analyse", rate),
    field("Image rate", imageRate),
    option("join", "The folder's videos are parts of one operation"),
    option("stills", "The folder's images are unrelated"),
    option("replace", "Replace the model's run where one is stored"),
  ];
  openDialog({ title, content, action: "Start", act }, signal);
}
