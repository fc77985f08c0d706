import fcfs, { scoreByRoom } from "arcbroker:fcfs";

/** More than any site has, so that size only decides within a time zone. */
const SLOTS_PER_HOUR = 1e9;
/** More than any two zones are apart. */
const HOME_FIRST_HOURS = 13;

/** Round the clock the shorter way. A site whose zone is unknown counts as being in ours. */
function hoursAway(target, homeOffsetHours) {
  const hours = Math.abs((target.utcOffsetHours ?? homeOffsetHours) - homeOffsetHours) % 24;
  return Math.min(hours, 24 - hours);
}

export function homeOffset({ parameters, utcOffsetHours }) {
  return parameters.utcOffset ?? utcOffsetHours;
}

export default {
  ...fcfs,
  name: "timeline",
  description: "Small jobs stay in our time zone; larger ones go to the farthest zone that has room, where it is night",
  parameters: {
    smallCores: { type: "number", default: 1, min: 0, description: "Jobs of up to this many cores are small" },
    utcOffset: { type: "number", min: -12, max: 14, description: "Our hours from UTC, if not this machine's" },
  },

  score(job, target, context) {
    const hours = hoursAway(target, homeOffset(context));
    const staysHome = hours === 0 && job.cores <= context.parameters.smallCores;
    return scoreByRoom(job, target, (staysHome ? HOME_FIRST_HOURS : hours) * SLOTS_PER_HOUR + (target.totalSlots ?? 0));
  },
};
