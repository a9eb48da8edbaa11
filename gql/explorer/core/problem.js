/** A failure whose message is meant for the user. Any other error is a fault in the explorer. */
export class Problem extends Error {}

/** A problem that may pass, so that trying again makes sense. */
export class Outage extends Problem {}

/** The server asks before it replaces a stored run. */
export class WouldReplace extends Problem {}

const INSTEAD_OF_OPTION = new Map([
  ["join", "If they are the parts of one operation, tick that box."],
  ["stills", "Number them, or add them with “The folder's images are unrelated” ticked."],
  ["id", "Add it under another id or, to replace what is stored, give the stored id and tick “Replace”."],
  ["image-rate", "Add them with an image rate if the numbers count frames, or tick that they are unrelated."],
  ["model", "To redo it, add it again and choose a model."],
  ["replace", "Retry offers to replace that run."],
]);

/** The server's messages also serve the command line. Advice for it becomes the explorer's own, or is left out. */
export function forExplorer(message) {
  const reworded = (sentence) => {
    if (sentence.includes("`graphkb ")) return "";
    const option = sentence.match(/ --([a-z][a-z-]+)/)?.[1];
    return option ? (INSTEAD_OF_OPTION.get(option) ?? "") : sentence;
  };
  const [cause, ...advice] = message.split(/(?<=[.?]) /);
  return [cause, ...advice.map(reworded)].filter(Boolean).join(" ");
}
