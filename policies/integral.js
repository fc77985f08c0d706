import { bestOfNodes } from "arcbroker:lib/load";

/** Each is scaled against the grid's largest, so that 1 is best. */
const MEASURES = {
  capacity: { read: ({ totalSlots, speed = 1 }) => totalSlots && totalSlots * speed },
  memory: { read: (target) => target.figures.freeMemoryMb?.value ?? bestOfNodes(target, (node) => node.memoryMb) },
  // Below zero once jobs wait, so that a batch goes on spreading when every queue is full.
  processors: {
    read: ({ freeSlots, waitingJobs = 0 }) => (freeSlots === undefined ? undefined : freeSlots - waitingJobs),
  },
  load: { read: ({ figures }) => figures.loadPerCore?.value, isBurden: true },
  network: { read: ({ figures }) => figures.networkMbps?.value, isBurden: true },
};

const weight = (value, description) => ({ type: "number", default: value, min: 0, description });

function componentsOf(target, { state, parameters }) {
  const known = [];
  for (const [name, { read, isBurden }] of Object.entries(MEASURES)) {
    const value = read(target);
    if (value === undefined || parameters[name] === 0) continue;
    const share = value / state.largest[name];
    known.push([name, isBurden ? 1 - share : share]);
  }
  const totalWeight = known.reduce((sum, [name]) => sum + parameters[name], 0);
  return Object.fromEntries(known.map(([name, merit]) => [name, (merit * parameters[name]) / totalWeight]));
}

const integralOf = (target, context) => Object.values(componentsOf(target, context)).reduce((a, b) => a + b, 0);

export default {
  name: "integral",
  description: "One weighted figure from capacity, memory, free processors, recent load and network load",
  parameters: {
    capacity: weight(1, "Weight of cores times speed"),
    memory: weight(1, "Weight of free memory, or of node memory where that is not monitored"),
    processors: weight(1, "Weight of free slots less waiting jobs"),
    load: weight(1, "Weight of the last minute's load"),
    network: weight(1, "Weight of the traffic at the site"),
  },
  figures: { optional: ["freeMemoryMb", "loadPerCore", "networkMbps"] },

  setup: () => ({ largest: {}, integrals: [] }),

  refresh(context) {
    const { state, targets } = context;
    for (const [name, { read }] of Object.entries(MEASURES)) {
      state.largest[name] = targets.reduce((largest, target) => Math.max(largest, Math.abs(read(target) ?? 0)), 1);
    }
    state.integrals = targets.map((target) => integralOf(target, context));
  },

  score: (_job, { index }, { state }) => state.integrals[index],
  explain: (_job, target, context) => componentsOf(target, context),

  placed(_job, target, context) {
    context.state.integrals[target.index] = integralOf(target, context);
  },
};
