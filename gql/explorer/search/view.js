// Moments that fit a pattern, and cohort statistics, without writing a query.

import { pushAddress } from "../core/address.js";
import { allVideos, loadVocabulary } from "../core/catalogue.js";
import { fill, h } from "../core/dom.js";
import { segmented } from "../parts/controls.js";
import { emptyStore } from "../parts/empty-store.js";
import { mixedChoices, procedureMenu } from "../parts/procedures.js";
import { createRegion, emptyState } from "../parts/states.js";
import { searchForm } from "./form.js";
import { findMatches } from "./matches.js";
import { activityFor, addressOf, fitTo, stateFrom } from "./state.js";
import { measureCohort } from "./statistics.js";

const INVITATIONS = {
  moments: [
    "Find moments across operations",
    "Say what must be true at once, and get each stretch of time in which it is.",
  ],
  statistics: ["Compare cases", "Measure an activity or a phase in every case, and group the cases by their metadata."],
};

export async function render(parameters, signal) {
  const [videos, vocabulary] = await Promise.all([allVideos("duration metadata", signal), loadVocabulary(signal)]);
  if (!videos.length) return emptyStore();
  const state = stateFrom(parameters, vocabulary);
  const [formPlace, results] = [h("div"), createRegion(signal)];

  function run() {
    const asked = structuredClone(state);
    results.load((own) =>
      asked.show === "moments"
        ? findMatches(asked, videos, own)
        : measureCohort(asked, vocabulary.of(asked.procedure).phases, own).catch(offerProcedures),
    );
  }

  function offerProcedures(error) {
    const choices = mixedChoices(error.message, vocabulary.procedures, (name) => {
      state.procedure = name;
      showForm(state.show);
      submit();
    });
    if (!choices) throw error;
    return emptyState("Which procedure?", error.message, choices);
  }

  function setProcedure(name) {
    state.procedure = name;
    fitTo(state, vocabulary.of(name));
    showForm(state.show);
    formPlace.querySelector("select").focus();
  }

  function submit() {
    pushAddress("search", addressOf(state));
    run();
  }

  function showForm(show) {
    state.show = show;
    state.activity = activityFor(state, vocabulary.placings);
    const procedure = procedureMenu(vocabulary.procedures, state.procedure, setProcedure, true);
    fill(formPlace, searchForm(state, vocabulary.of(state.procedure), videos, procedure, submit));
    results.show(emptyState(...INVITATIONS[show]));
  }

  const tabs = segmented(
    "Search for",
    [
      ["moments", "Moments"],
      ["statistics", "Statistics"],
    ],
    state.show,
    (show) => {
      showForm(show);
      pushAddress("search", { ...addressOf(state), draft: true });
    },
  );
  showForm(state.show);
  if (parameters.has("fact") && !parameters.has("draft")) run();
  results.element.classList.add("results");
  return h(
    "div.page.split.search",
    h("aside.panel.sidebar", h("h1", "Search"), tabs.element, formPlace),
    results.element,
  );
}
