// The question box with its suggestions and its answer. The Ask view and the Operation view both show it.

import { choiceFrom, numberFrom } from "../core/address.js";
import { graphql } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { form, segmented, select, submitButton, suggestionList } from "../parts/controls.js";
import { mixedChoices, procedureMenu } from "../parts/procedures.js";
import { createRegion } from "../parts/states.js";
import { ANSWER_FIELDS, answerCard } from "./answer.js";
import { suggestions } from "./suggestions.js";

const ASK = `query(
  $question: String!, $video: ID, $time: Float, $source: String, $engine: Engine, $procedure: String
) {
  ask(question: $question, video: $video, time: $time, source: $source, engine: $engine, procedure: $procedure) {
    ${ANSWER_FIELDS}
  }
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
  if (!q) return null;
  const [about, engine] = [among("about", SCOPES), among("engine", ENGINES)];
  return { q, about, engine, at: numberFrom(parameters, "at", null), procedure: parameters.get("procedure") };
}

/**
 * `about()` gives the {video, time, source} on screen, and `onAsk` gets each question, or null when it is dismissed.
 * With `here`, links into that video call `here.visit` and do not leave the page. `illustrate(answer, signal)` may add
 * a picture, and `context` goes beside the scopes.
 */
export function createAskPanel({
  question,
  vocabulary,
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
  const procedure = procedureMenu(vocabulary.procedures, question?.procedure, () => suggest(), true);
  const scopes = segmented("About", SCOPES, current, setScope);
  if (procedure) procedure.hidden = current !== "cohort";

  function setScope(chosen) {
    current = chosen;
    if (procedure) procedure.hidden = chosen !== "cohort";
    onScope?.(chosen);
    suggest();
  }

  function askOfProcedure(name) {
    [input.value, procedure.value] = [shown.q, name];
    scopes.choose("cohort");
    setScope("cohort");
    submit();
  }

  function ask(asked, isRestored) {
    shown = asked;
    const { video, time, source } = about();
    const variables = {
      question: asked.q,
      engine: asked.engine.toUpperCase(),
      source,
      procedure: asked.procedure,
      ...((here || asked.about !== "cohort") && { video: video.id }),
      ...(asked.about === "frame" && { time: asked.at ?? time }),
    };
    result.load(async (own) => {
      const answer = (await graphql(ASK, variables, own)).ask;
      own.throwIfAborted();
      onAnswer?.(answer, isRestored);
      const choices = answer.status === "AMBIGUOUS" && mixedChoices(answer.text, vocabulary.procedures, askOfProcedure);
      const picture = await illustrate?.(answer, own);
      return answerCard(answer, { asked: variables, here, choices, picture, onDismiss: dismiss });
    });
  }

  function submit() {
    const asked = {
      q: input.value,
      about: current,
      engine: engine.value,
      at: current === "frame" ? about().time : null,
      procedure: (current === "cohort" && procedure?.value) || null,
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
    const names = vocabulary.of(procedure?.value);
    const texts = current === "frame" && !hasFrame ? [] : await suggestions(current, about(), names, signal);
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
      h("div.ask-about", scopes.element, procedure, context),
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
