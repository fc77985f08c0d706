/** Jobs per slot, running or waiting: 0 when idle, 1 when just full. A queue that does not say counts as full. */
export function pressure({ totalSlots, freeSlots, runningJobs, waitingJobs, ours }) {
  const slots = totalSlots || 1;
  const busy = freeSlots === undefined ? (runningJobs ?? slots) : slots - freeSlots;
  return (busy + (waitingJobs ?? ours.unpublished.size)) / slots;
}

/** The largest of a figure over a queue's node types, if any of them has it. */
export function bestOfNodes({ nodeTypes }, figureOf) {
  let best;
  for (const nodeType of nodeTypes) {
    const figure = figureOf(nodeType);
    if (typeof figure === "number" && !(figure <= best)) best = figure;
  }
  return best;
}
