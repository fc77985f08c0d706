import edf from "arcbroker:edf";
import fcfs from "arcbroker:fcfs";
import timeline, { homeOffset } from "arcbroker:timeline";

const HOUR = 3600;
const DAY = 24 * HOUR;
const POLICIES = { fcfs, edf, timeline };

function isDaytime(context) {
  const { dayStart, dayEnd } = context.parameters;
  const hour = ((context.now + homeOffset(context) * HOUR + DAY) % DAY) / HOUR;
  return dayStart <= dayEnd ? hour > dayStart && hour < dayEnd : hour > dayStart || hour < dayEnd;
}

function isLightLoad({ waiting, parameters }) {
  if (waiting.size >= parameters.manyJobs) return false;
  let seconds = 0;
  for (const job of waiting) seconds += job.requestedSeconds ?? parameters.defaultLength;
  return seconds < parameters.longJob * waiting.size;
}

export default {
  ...fcfs,
  name: "selector",
  description: "timeline by day; by night, fcfs for a few short jobs and edf for anything more",
  parameters: {
    dayStart: { type: "number", default: 8, min: 0, max: 24, description: "The local hour at which the day begins" },
    dayEnd: { type: "number", default: 23, min: 0, max: 24, description: "The local hour at which the day ends" },
    manyJobs: { type: "number", default: 1000, min: 0, description: "This many waiting jobs call for edf" },
    longJob: { type: "duration", default: DAY, description: "So does a mean requested time this long" },
    ...edf.parameters,
    ...timeline.parameters,
  },

  mode(context) {
    if (isDaytime(context)) return "timeline";
    return isLightLoad(context) ? "fcfs" : "edf";
  },

  order: (job, context) => POLICIES[context.mode].order?.(job, context) ?? 0,
  score: (job, target, context) => POLICIES[context.mode].score(job, target, context),
};
