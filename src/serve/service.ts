import { setMaxListeners } from "node:events";
import type { Server } from "node:http";
import { getRequestListener } from "@hono/node-server";
import type { Configuration } from "../broker/configuration.ts";
import { assembleBroker } from "../broker/create-broker.ts";
import type { BrokerOptions } from "../broker/options.ts";
import { pause } from "../io/pacing/pause.ts";
import { messageOf, type Warn } from "../model/errors.ts";
import { MINUTE, systemClock } from "../model/time.ts";
import { openAccounts } from "./accounts/accounts.ts";
import { createTickets } from "./accounts/tickets.ts";
import { createApp } from "./app.ts";
import { createAttention } from "./attention.ts";
import { createAudience } from "./audience.ts";
import { openBulks } from "./bulk.ts";
import type { ServiceContext } from "./context.ts";
import { createLimits } from "./guard/limits.ts";
import { createSiteGuard, runsAsOperator } from "./guard/sites.ts";
import { createHttpServer, listen } from "./http/listen.ts";
import { createMetrics } from "./metrics.ts";
import { openPeering, type Peering } from "./peering/peering.ts";
import { openTes, type Tes } from "./tes/operations.ts";
import { openUploads } from "./uploads.ts";

export interface ServeOptions {
  /** For the broker inside. */
  readonly broker: BrokerOptions;
  readonly warn: Warn;
  /** Hears the service's URL once it answers there. */
  readonly onListening: (url: string) => void;
  /** The service runs until this aborts. It then finishes the requests under way, and resolves. */
  readonly signal: AbortSignal;
}

const GRACE_MS = 20_000;
const SWEEP_SECONDS = 10 * MINUTE;

export async function serve(configuration: Configuration, options: ServeOptions): Promise<void> {
  const closing = new AbortController();
  const abandoning = new AbortController();
  setMaxListeners(0, closing.signal, abandoning.signal);
  const context = await openContext(configuration, options, closing.signal);
  let peering: Peering | undefined;
  let tes: Tes | undefined;
  try {
    tes = await openTes(context);
    const app = await createApp(context, tes, abandoning.signal);
    if (Object.keys(configuration.settings.peers).length > 0) {
      peering = await openPeering(context, options.broker);
      app.route("/peer", peering.routes);
    }
    const server = await createHttpServer(configuration, getRequestListener(app.fetch));
    const url = await listen(server, configuration);
    const work = [
      context.broker.runAgent({ signal: closing.signal, dueOwners: context.attention.dueOwners }),
      sweepUploads(context),
      tes.run(),
    ];
    if (peering) work.push(peering.run());
    options.signal.addEventListener("abort", () => closing.abort());
    if (options.signal.aborted) closing.abort();
    else options.onListening(url);
    await Promise.race(work).finally(async () => {
      closing.abort();
      await Promise.allSettled([...work, drain(server, abandoning)]);
    });
  } finally {
    closing.abort();
    await context.bulks.stopped();
    await tes?.close();
    await peering?.close();
    await context.broker.close();
  }
}

async function openContext(
  configuration: Configuration,
  { broker: given, warn }: ServeOptions,
  closing: AbortSignal,
): Promise<ServiceContext> {
  const { home, settings, user: operator } = configuration;
  const now = systemClock;
  const accounts = openAccounts(configuration, now);
  // An upload does not outlive its request for long, so the tracker must copy every input, however large.
  const tracking = { ...settings.tracking, snapshotLimit: Number.POSITIVE_INFINITY };
  const { broker, overview, access } = await assembleBroker(
    {
      ...configuration,
      settings: { ...settings, tracking },
      reuseSeconds: 0.25,
      storageQuotaBytes: settings.service.storageQuota,
    },
    {
      ...given,
      owners: accounts.owners,
      credentialsOf: accounts.credentialsOf,
      admits: (owner, endpoint) => !runsAsOperator(endpoint) || settings.service.allowLocalSites || owner === operator,
    },
  );
  const audience = createAudience();
  const metrics = createMetrics();
  broker.subscribe(audience.tell);
  broker.subscribe(metrics.countEvent);
  const uploads = openUploads(home, settings.service.uploadQuota);
  const guard = createSiteGuard(broker, configuration);
  const limits = createLimits(settings.service, now);
  const parts = { broker, overview, access, now, warn, closing };
  const bulks = await openBulks({ ...parts, home });
  const tickets = createTickets(now);
  const attention = createAttention(now);
  return { ...parts, attention, configuration, accounts, uploads, guard, limits, audience, metrics, bulks, tickets };
}

async function sweepUploads({ uploads, warn, closing }: ServiceContext): Promise<void> {
  while (!closing.aborted) {
    await uploads.sweep().catch((error) => warn({ code: "sweep-failed", message: messageOf(error) }));
    await pause(SWEEP_SECONDS, closing).catch(() => {});
  }
}

/** Lets the requests under way finish, and after the grace period abandons those that are left. */
async function drain(server: Server, abandoning: AbortController): Promise<void> {
  const closeIdle = setInterval(() => server.closeIdleConnections(), 50);
  const abandon = setTimeout(() => {
    abandoning.abort();
    server.closeAllConnections();
  }, GRACE_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(closeIdle);
  clearTimeout(abandon);
  abandoning.abort();
}
