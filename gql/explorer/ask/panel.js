// The question box with its suggestions and its answer. The Ask view and the Operation view both show it.

import { choiceFrom, numberFrom } from "../core/address.js";
import { graphql } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { form, segmented, select, submitButton, suggestionList } from "../parts/controls.js";
import { createRegion } from "../parts/states.js";
import { ANSWER_FIELDS, answerCard } from "./answer.js";
import { suggestions } from "./suggestions.js";

const ASK = `query($question: String!, $video: ID, $time: Float, $source: String, $engine: Engine) {
  ask(question: $question, video: $video, time: $time, source: $source, engine: $engine) { ${ANSWER_FIELDS} }
}`;
const SCOPES = [
  ["frame", "This frame"],
  ["operation", "This operation"],
  ["cohort", "Cohort"],
];
const ENGINES = [
  ["auto", "Automatic"],
  ["template", "Templates"],
  ["gnn", "GNN"],
];
const SETTLING_MS = 300; // stepping through frames should not ask for suggestions at each

/** A question as the address holds it. `at` is the time that it was asked about. */
export function questionFrom(parameters) {
  const among = (name, choices) => choiceFrom(parameters, name, [...new Map(choices).keys()]);
  const q = parameters.get("q");
  return q
    ? { q, about: among("about", SCOPES), engine: among("engine", ENGINES), at: numberFrom(parameters, "at", null) }
    : null;
}

/**
 * `about()` gives the {video, time, source} on screen, and `onAsk` gets each question, or null when it is dismissed.
 * With `here`, links into that video call `here.visit` and do not leave the page. `illustrate(answer, signal)` may add
 * a picture, and `context` goes beside the scopes.
 */
export function createAskPanel({
  question,
  scope = "frame",
  signal,
  about,
  onAsk,
  onAnswer,
  onScope,
  here,
  illustrate,
  context,
}) {
  const input = h("input", {
    type: "text",
    required: true,
    value: question?.q,
    placeholder: "Ask a question",
    "aria-label": "Question",
  });
  const engine = select(ENGINES, question?.engine ?? "auto", null, "Engine");
  const [result, offered] = [createRegion(signal), h("div.suggestions")];
  let current = question?.about ?? scope;
  let shown = question;
  let hasFrame = true;
  let timer, suggesting, listed;
  const scopes = segmented("About", SCOPES, current, (chosen) => {
    current = chosen;
    onScope?.(chosen);
    suggest();
  });

  function ask(asked, isRestored) {
    shown = asked;
    const { video, time, source } = about();
    const variables = {
      question: asked.q,
      engine: asked.engine.toUpperCase(),
      source,
      ...((here || asked.about !== "cohort") && { video: video.id }),
      ...(asked.about === "frame" && { time: asked.at ?? time }),
    };
    result.load(async (own) => {
      const answer = (await graphql(ASK, variables, own)).ask;
      own.throwIfAborted();
      onAnswer?.(answer, isRestored);
      return answerCard(answer, { here, onDismiss: dismiss, picture: await illustrate?.(answer, own) });
    });
  }

  function submit() {
    const asked = {
      q: input.value,
      about: current,
      engine: engine.value,
      at: current === "frame" ? about().time : null,
    };
    onAsk(asked);
    ask(asked, false);
  }

  function dismiss() {
    shown = null;
    onAsk(null);
    result.show();
    input.value = "";
  }

  function choose(text) {
    input.value = text;
    element.querySelector("form").requestSubmit();
  }

  async function offer() {
    const own = (suggesting = Symbol());
    const texts = current === "frame" && !hasFrame ? [] : await suggestions(current, about(), signal);
    if (own !== suggesting || texts.join() === listed) return;
    listed = texts.join();
    fill(
      offered,
      texts.length > 0 &&
        suggestionList(
          "Try",
          texts.map((title) => ({ title })),
          ({ title }) => choose(title),
        ),
    );
  }

  function suggest(isFrameThere = hasFrame) {
    hasFrame = isFrameThere;
    clearTimeout(timer);
    timer = setTimeout(offer, current === "frame" ? SETTLING_MS : 0);
  }

  result.element.setAttribute("aria-live", "polite");
  const element = h(
    "div.ask-panel",
    form(
      ".stack",
      submit,
      h("div.ask-about", scopes.element, context),
      h("div.ask-row", input, submitButton("Ask")),
      h("label.inline.engine", h("span.muted", "Engine"), engine),
    ),
    result.element,
    offered,
  );
  return {
    element,
    suggest,
    holdSuggestions: () => current === "frame" && clearTimeout(timer),
    focus: () => input.focus(),
    restore: () => shown && ask(shown, true),
  };
}
