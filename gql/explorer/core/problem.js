/** A failure whose message is meant for the user. Any other error is a fault in the explorer. */
export class Problem extends Error {}

/** A problem that may pass, so that trying again makes sense. */
export class Outage extends Problem {}
