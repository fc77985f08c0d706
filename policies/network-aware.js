import { credence, FIGURES, QueueForecast, typicalJob } from "arcbroker:lib/queue-forecast";

const secondsFor = (bytes, mbps) => (bytes * 8) / (Math.max(mbps, 0.001) * 1e6);

/** For how long this job alone would occupy our link to the site, and the site's link to the storage. */
function transfersOf(job, { site, figures }, parameters) {
  const uncachedBytes = Math.max(0, (job.remoteInputBytes ?? 0) - (job.cachedBytes?.[site] ?? 0));
  return {
    upload: secondsFor(job.localInputBytes ?? 0, figures.bandwidthMbps?.value ?? parameters.bandwidthMbps),
    fetch: secondsFor(uncachedBytes, figures.fetchMbps?.value ?? parameters.fetchMbps),
  };
}

// Transfer times are measured, so a run time that is only a generous limit must not be allowed to drown them.
function runSecondsOf(job, target, { parameters, runSeconds }) {
  if (job.estimate) return runSeconds(job, target);
  if (job.requestedSeconds) return parameters.requestShare * runSeconds(job, target);
  return parameters.unknownJob / (target.speed || 1);
}

function phasesAt(job, target, context) {
  const { state, parameters, now } = context;
  const { upload, fetch } = transfersOf(job, target, parameters);
  const { uploadsEnd = now, fetchesEnd = now } = state.links.get(target.site) ?? {};
  const latency = (target.figures.latencyMs?.value ?? 0) / 1000;
  return {
    uploadSeconds: upload && latency + upload + Math.max(0, uploadsEnd - now),
    fetchSeconds: fetch && fetch + Math.max(0, fetchesEnd - now),
    waitSeconds: state.queues[target.index].waitFor(job.cores),
    runSeconds: runSecondsOf(job, target, context),
  };
}

const rate = (description) => ({ type: "number", default: 100, min: 0.001, description });

export default {
  name: "network-aware",
  description: "The least predicted time for transferring the job's inputs, waiting and running",
  parameters: {
    bandwidthMbps: rate("From us to a site for which none has been measured"),
    fetchMbps: rate("At which a site fetches remote inputs, until that has been measured"),
    requestShare: { type: "number", default: 0.25, min: 0, description: "How much of its requested time a job uses" },
    unknownJob: { type: "duration", default: "1min", description: "The length of a job with no estimate or request" },
    typicalJob,
  },
  figures: { optional: ["bandwidthMbps", "latencyMs", "fetchMbps", ...FIGURES] },
  needs: ["cachedBytes"],

  setup: () => ({ queues: [], links: new Map() }),

  refresh(context) {
    context.state.queues = context.targets.map((target) => new QueueForecast(target, context));
  },

  score(job, target, context) {
    const { uploadSeconds, fetchSeconds, waitSeconds, runSeconds } = phasesAt(job, target, context);
    return -(uploadSeconds + fetchSeconds + waitSeconds + runSeconds);
  },

  explain: phasesAt,

  // All the queues of a site share its links, and each transfer comes after those that we have already planned.
  placed(job, target, context) {
    const { state, parameters, now } = context;
    const { upload, fetch } = transfersOf(job, target, parameters);
    const { uploadsEnd = now, fetchesEnd = now } = state.links.get(target.site) ?? {};
    state.links.set(target.site, {
      uploadsEnd: Math.max(now, uploadsEnd) + upload,
      fetchesEnd: Math.max(now, fetchesEnd) + fetch,
    });
    state.queues[target.index].book(job.cores, runSecondsOf(job, target, context) * credence(job));
  },
};
