import { hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import pLimit from "p-limit";
import { writeJsdl } from "../../describe/jsdl/write.ts";
import { measureInput } from "../../io/disk/measure.ts";
import { chunksOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { InputFile, Job, SentSource } from "../../model/job.ts";
import type { JobStatus } from "../../model/status.ts";
import { partsOfJobPath } from "../../sites/paths.ts";
import type { Failures, JobRequest, Site } from "../../sites/site.ts";
import { inTurn } from "../../sites/transfers.ts";
import { byUri, jobIdOf } from "../../sites/uri.ts";
import type { Network, Peer } from "../network.ts";
import { MAX_IDS_PER_MESSAGE, type Message, type NewJob, REPLIES, type Reply } from "../protocol/messages.ts";
import { pathOf } from "../protocol/path.ts";

const UPLOADS_AT_ONCE = 4;

/** A provider as one of our users sees it. A job's ID there is its marker, so a lost reply loses nothing. */
export function createPeerSite({ own, owners }: Network, { name, client }: Peer, owner: string): Site {
  const account = hash("sha256", `${own.name} ${owner}`).slice(0, 32);
  const uriOf = (id: string): string => `peer://${name}/${id}`;
  const failuresIn = ({ failures }: Reply<"failures">) =>
    new Map(failures.map(({ id, code, message }) => [id, { code, message: `${name}: ${message}` }]));

  async function statusesOf(all: readonly string[], signal?: AbortSignal): Promise<Map<string, JobStatus>> {
    const statuses = new Map<string, JobStatus>();
    for (const ids of chunksOf(all, MAX_IDS_PER_MESSAGE)) {
      const { jobs } = await client.send({ type: "queryJob", about: "status", ids }, REPLIES.status, signal);
      for (const { id, status } of jobs) statuses.set(id, status);
    }
    return statuses;
  }

  async function act(
    uris: readonly string[],
    ask: (ids: string[]) => Message,
    signal?: AbortSignal,
  ): Promise<Failures> {
    const replies: Reply<"failures">[] = [];
    for (const ids of chunksOf(uris.map(jobIdOf), MAX_IDS_PER_MESSAGE)) {
      replies.push(await client.send(ask(ids), REPLIES.failures, signal));
    }
    const failures = failuresIn({ failures: replies.flatMap((reply) => reply.failures) });
    return byUri(uris, (id) => failures.get(id));
  }

  async function upload(id: string, position: number, { inputs }: Job, signal?: AbortSignal): Promise<void> {
    const source = inputs[position]?.source;
    if (source?.kind !== "local") throw new BrokerError("bad-reply", `${name} asks for an input that the job lacks`);
    const { digest } = await measureInput(source.path, signal);
    const body = { digest, type: "application/octet-stream", open: () => createReadStream(source.path) };
    const reply = await client.request({ method: "PUT", path: `/peer/jobs/${id}/inputs/${position}`, body, signal });
    await reply.discard();
  }

  const download = async (uri: string, what: string, signal?: AbortSignal) =>
    (await client.request({ path: `/peer/jobs/${jobIdOf(uri)}/${what}`, signal })).stream();

  return {
    async create(requests, signal) {
      if (owners.get(account) === undefined) owners.set(account, owner);
      const jobs = await Promise.all(
        requests.filter(({ job }) => !job.checkpoint).map((request) => newJobOf(request, own.name)),
      );
      const reply = await client.send({ type: "submitJob", phase: "create", account, jobs }, REPLIES.failures, signal);
      const failures = failuresIn(reply);
      const refusal = { code: "refused", message: `${name} is a peer, which takes no job with a checkpoint` } as const;
      return requests.map(({ job, marker }) =>
        job.checkpoint ? refusal : (failures.get(marker) ?? { uri: uriOf(marker) }),
      );
    },
    async release(uri, job, { resumed, signal } = {}) {
      const id = jobIdOf(uri);
      const shared = job.inputs.flatMap(({ source }, position) => {
        const { digest }: Partial<SentSource> = source.kind === "local" ? source : {};
        return digest ? { position, digest } : [];
      });
      const release = async (): Promise<number[]> =>
        (await client.send({ type: "submitJob", phase: "release", id, shared }, REPLIES.release, signal)).missing;
      for (const { position, digest } of shared) {
        await inTurn(`${name} ${digest}`, async () => {
          if ((await release()).includes(position)) await upload(id, position, job, signal);
        });
      }
      const local = job.inputs.flatMap(({ source }, position) => (source.kind === "local" ? position : []));
      const missing = resumed || local.length === 0 || shared.length > 0 ? await release() : local;
      if (missing.length === 0) return;
      await pLimit(UPLOADS_AT_ONCE).map(missing, (position) => upload(id, position, job, signal));
      if ((await release()).length > 0) throw new BrokerError("refused", `${name} has lost inputs that it was sent`);
    },
    async find(markers, _isKnown, signal) {
      const known = await statusesOf(markers, signal);
      return new Map(markers.filter((marker) => known.has(marker)).map((marker) => [marker, { uri: uriOf(marker) }]));
    },

    async list(signal) {
      return (await client.send({ type: "queryJob", about: "list", account }, REPLIES.list, signal)).ids.map(uriOf);
    },
    async status(uris, signal) {
      const statuses = await statusesOf(uris.map(jobIdOf), signal);
      return byUri(uris, (id) => statuses.get(id));
    },
    async progress(uri, _job, signal) {
      const question = { type: "queryJob", about: "progress", id: jobIdOf(uri) } as const;
      return (await client.send(question, REPLIES.progress, signal)).progress;
    },

    kill: (uris, signal) => act(uris, (ids) => ({ type: "cancelJob", ids }), signal),
    clean: (uris, signal) => act(uris, (ids) => ({ type: "cancelJob", ids, remove: true }), signal),
    resume: (uris, signal) => act(uris, (ids) => ({ type: "submitJob", phase: "resume", ids }), signal),
    // The jobs run under the provider's credentials, which it renews itself.
    renew: async () => new Map(),

    async files(uri, signal) {
      return (await client.send({ type: "queryJob", about: "files", id: jobIdOf(uri) }, REPLIES.files, signal)).files;
    },
    read: async (uri, path, signal) =>
      download(uri, `file?${new URLSearchParams({ path: partsOfJobPath(path).join("/") })}`, signal),
    log: async (uri, signal) => download(uri, "log", signal),
  };
}

async function newJobOf({ job, marker, targetId }: JobRequest, ownName: string): Promise<NewJob> {
  const inputs = await Promise.all(job.inputs.map(announced));
  // What the job waited for has happened, and was known by names that mean nothing elsewhere. Its growing is ours.
  const jsdl = writeJsdl({ ...job, inputs, after: undefined, maxWallSeconds: undefined, maxMemoryMb: undefined });
  return { id: marker, jsdl, target: targetId, path: [...pathOf(job), ownName] };
}

/** The provider learns a local input's size, but not where we keep it. */
async function announced(input: InputFile): Promise<InputFile> {
  if (input.source.kind !== "local") return input;
  // A file that cannot be read is reported when it is to be uploaded.
  const sizeBytes = input.sizeBytes ?? (await stat(input.source.path).catch(() => undefined))?.size ?? 0;
  return { ...input, source: { kind: "local", path: input.name }, sizeBytes };
}
