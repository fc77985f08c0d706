import { readFile } from "node:fs/promises";
import { Readable } from "node:stream";
import { BrokerError } from "../../src/model/errors.ts";

const STATES = { unfed: "Preparing", queued: "Queuing", running: "Running" };
const PROGRESS = { unfed: "not-started", queued: "not-started", running: "started", Finished: "finished" };

/**
 * A site whose jobs change state only when a test says so. `before` and `after` hold, by method, a function that
 * runs around each call: one that throws before is a refusal, and one that throws after is a lost reply.
 */
export function memorySite(name) {
  const jobs = new Map();
  const all = [];
  const jobAt = (uri) => {
    if (!jobs.has(uri)) throw new BrokerError("not-found", `${name} has no such job`);
    return jobs.get(uri);
  };
  const each = (act) => (uris) => {
    for (const uri of uris) if (jobs.has(uri)) act(jobs.get(uri));
    return new Map(
      uris.filter((uri) => !all.some((job) => job.uri === uri)).map((uri) => [uri, { code: "not-found" }]),
    );
  };
  const isActive = (job) => job.state in STATES;
  const methods = {
    create: (requests) =>
      requests.map(({ job, marker }) => {
        if (control.refuses(job)) return { code: "refused", message: `${name} refuses ${job.name}` };
        const uri = `https://${name}:443/arex/rest/1.0/jobs/j${all.length}`;
        const made = { uri, job, marker, state: "unfed", files: {}, status: {}, releases: 0 };
        jobs.set(uri, made);
        all.push(made);
        return { uri, delegationId: job.inputs.some(({ source }) => source.kind === "remote") ? "d1" : undefined };
      }),
    async release(uri, { inputs }) {
      const job = jobAt(uri);
      for (const { name, source } of inputs) if (source.path) job.files[name] = await readFile(source.path, "utf8");
      job.releases++;
      if (job.state === "unfed") job.state = "queued";
    },
    find: (markers, isKnown) =>
      new Map(
        [...jobs.values()]
          .filter(({ uri, marker }) => !isKnown(uri) && markers.includes(marker))
          .map(({ uri, marker }) => [marker, { uri }]),
      ),
    list: () => [...jobs.keys()],
    status: (uris) =>
      new Map(
        uris
          .filter((uri) => jobs.has(uri) && !jobs.get(uri).hidden)
          .map((uri) => {
            const { state, published = state, status, job } = jobs.get(uri);
            const general = STATES[published] ?? published;
            return [uri, { state: general, rawState: general.toUpperCase(), name: job.name, ...status }];
          }),
      ),
    progress: (uri) => (jobs.has(uri) ? (PROGRESS[jobs.get(uri).state] ?? "ended") : "unknown"),
    description: (uri) => jobAt(uri).description,
    kill: each((job) => {
      if (isActive(job) && !control.ignoresKills) job.state = "Killed";
    }),
    clean: each((job) => jobs.delete(job.uri)),
    resume: each((job) => Object.assign(job, { state: "queued", status: {} })),
    renew: each(() => {}),
    files: (uri) => Object.keys(jobAt(uri).files).map((path) => ({ path })),
    read(uri, path) {
      const content = jobAt(uri).files[path];
      if (content === undefined) throw new BrokerError("not-found", `no file ${path}`);
      return content instanceof Readable ? content : Readable.from([Buffer.from(content)]);
    },
    log: (uri) => Readable.from([`log of ${uri}`]),
  };
  const control = {
    name,
    jobs,
    all,
    calls: [],
    before: {},
    after: {},
    isDown: false,
    refuses: () => false,
    callsOf: (method) => control.calls.filter(([called]) => called === method).map(([, first]) => first),
    /** The jobs that may run, or are running. */
    active: () => all.filter(({ state }) => state === "queued" || state === "running"),
    set: (uri, state, fields = {}) => Object.assign(jobAt(uri), { state }, fields),
    site: Object.fromEntries(
      Object.entries(methods).map(([method, act]) => [
        method,
        async (...args) => {
          control.calls.push([method, ...args]);
          if (control.isDown) throw new BrokerError("unreachable", `${name} is down`);
          await control.before[method]?.(...args);
          const result = await act(...args);
          await control.after[method]?.(...args);
          return result;
        },
      ]),
    ),
  };
  return control;
}

/** A hook that throws on its first few calls. */
export function failing(code, times = Number.POSITIVE_INFINITY) {
  let calls = 0;
  return () => {
    if (calls++ < times) throw new BrokerError(code, `scripted ${code}`);
  };
}
