import type { Broker, CallOptions } from "../../broker/broker.ts";
import { choosePolicy, namesSites } from "../../broker/brokering.ts";
import type { Configuration } from "../../broker/configuration.ts";
import { assembleBroker } from "../../broker/create-broker.ts";
import type { BrokerOptions } from "../../broker/options.ts";
import { identityOf } from "../../credentials/identity.ts";
import { findCredentials } from "../../credentials/lookup.ts";
import { createMatcher } from "../../match/match.ts";
import { failureOf, type Warn } from "../../model/errors.ts";
import type { Credentials } from "../../model/identity.ts";
import { createJob } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import type { Network } from "../../peer/network.ts";
import type { Backend, PeerTasks } from "../../peer/provider/backend.ts";
import { consumerOwners, ownerFor } from "./owners.ts";

/** A second broker on the server's store, which has the operator's credentials and serves only peers. */
export interface Relay extends Backend {
  readonly broker: Broker;
  /** Absent for an owner who is no peer. */
  peerOf(owner: string): string | undefined;
}

export interface RelayOptions {
  readonly configuration: Configuration;
  readonly options: BrokerOptions;
  readonly warn: Warn;
  /** Ends whatever is under way. */
  readonly signal: AbortSignal;
}

const BARRED = new Set(["authority-not-trusted", "vo-not-admitted"]);

export async function openRelay({ own, now }: Network, given: RelayOptions): Promise<Relay> {
  const { configuration, options, warn, signal } = given;
  const peerOf = (owner: string): string | undefined => {
    const [, peer, provider] = /^peer:(.+)@(.+)$/.exec(owner) ?? [];
    return provider === own.name ? peer : undefined;
  };
  // A proxy that is gone or damaged must stop only the work that needs it.
  const ownCredentials = (): Promise<Credentials> =>
    findCredentials({ ...configuration, authentication: options.authentication }).catch((error) => {
      warn(failureOf(error));
      return {};
    });

  // Relative paths start where the settings are. The inbox is emptied as soon as a task exists, so it copies all.
  const tracking = { ...configuration.settings.tracking, snapshotLimit: Number.POSITIVE_INFINITY };
  const relaying = {
    ...configuration,
    directory: configuration.home,
    storageQuotaBytes: configuration.settings.service.storageQuota,
    settings: { ...configuration.settings, tracking },
  };
  const policy = choosePolicy(own.policy, relaying).spec;
  const { broker, siteAt } = await assembleBroker(relaying, {
    ...options,
    owners: async () => consumerOwners(configuration.settings),
    credentialsOf: (owner) => (peerOf(owner) ? ownCredentials() : undefined),
  });

  async function ownTargets(): Promise<readonly Target[]> {
    if (!namesSites(own)) return [];
    const { sites, registries } = own;
    const credentials = await ownCredentials();
    const { targets, failures } = await broker.discover({ sites, registries, credentials, signal });
    for (const { source, message } of failures) warn({ code: "site-silent", message: `${source}: ${message}` });
    const identity = identityOf(credentials, now());
    const match = createMatcher(createJob(), { now: now(), identity });
    const hasCredential = identity !== undefined && (identity.expiresAt ?? Number.POSITIVE_INFINITY) > now();
    return targets.filter(
      (target) => !/^https:/.test(target.endpoint) || (hasCredential && !BARRED.has(match(target)?.code ?? "")),
    );
  }

  function tasksOf(peer: string): PeerTasks {
    const call: CallOptions = { owner: ownerFor(peer, own.name), signal };
    return {
      async submit(job, { key, id, selection }) {
        // Our agent is always there, so a queue that is full for now must not fail the job.
        const [task] = await broker.submit([job], {
          ...call,
          ...selection,
          policy,
          hold: true,
          idempotencyKey: key,
          collection: id,
        });
        return task;
      },
      submitted: async (key) => (await broker.submit([], { ...call, policy, idempotencyKey: key }))[0],
      get: async (refs, how) => (refs.length > 0 ? broker.tasks({ ...call, ...how, refs }) : []),
      act: (action, refs) => broker[action](refs, call),
      async progress({ uri, job, attempts }) {
        const endpoint = attempts.at(-1)?.endpoint;
        if (!uri || !endpoint) return "unknown";
        const progress = await siteAt(endpoint, call)
          .then((site) => site.progress(uri, job, signal))
          .catch(failureOf);
        return typeof progress === "string" ? progress : "unknown";
      },
      files: (ref) => broker.files(ref, call),
      read: (ref, path) => broker.read(ref, path, call),
      log: (ref) => broker.log(ref, call),
    };
  }

  return { broker, peerOf, policy: policyNameOf(policy), ownTargets, tasksOf };
}

/** A script's folder is no business of the consumers. */
function policyNameOf(spec: string): string {
  return spec.replace(/^\/(?:[^/:]*\/)*/, "");
}
