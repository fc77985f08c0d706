import type { IncomingMessage, ServerResponse } from "node:http";
import type { Broker } from "../broker/broker.ts";
import type { Configuration } from "../broker/configuration.ts";
import type { Assembly } from "../broker/create-broker.ts";
import type { Warn } from "../model/errors.ts";
import type { Clock } from "../model/time.ts";
import type { Accounts } from "./accounts/accounts.ts";
import type { Tickets } from "./accounts/tickets.ts";
import type { Bearer } from "./accounts/tokens.ts";
import type { InputOf, OperationName, ReplyOf } from "./api/operations.ts";
import type { Attention } from "./attention.ts";
import type { Audience } from "./audience.ts";
import type { Bulks } from "./bulk.ts";
import type { Limits } from "./guard/limits.ts";
import type { SiteGuard } from "./guard/sites.ts";
import type { Metrics } from "./metrics.ts";
import type { Uploads } from "./uploads.ts";

/** The parts of a running service. */
export interface ServiceContext {
  readonly broker: Broker;
  readonly overview: Assembly["overview"];
  readonly attention: Attention;
  readonly access: Assembly["access"];
  readonly bulks: Bulks;
  readonly tickets: Tickets;
  readonly configuration: Configuration;
  readonly accounts: Accounts;
  readonly uploads: Uploads;
  readonly guard: SiteGuard;
  readonly limits: Limits;
  readonly audience: Audience;
  readonly metrics: Metrics;
  readonly now: Clock;
  /** To the operator. */
  readonly warn: Warn;
  /** Aborts when the service starts to shut down. */
  readonly closing: AbortSignal;
}

/** One request whose token has been checked. */
export interface AuthenticatedRequest {
  readonly bearer: Bearer;
  /** For every call to the broker. Work goes on if the client leaves, and ends only with the service. */
  readonly call: { readonly owner: string; readonly signal: AbortSignal };
  readonly incoming: IncomingMessage;
  readonly outgoing: ServerResponse;
}

type Handler<Name extends OperationName> = (
  input: InputOf<Name>,
  request: AuthenticatedRequest,
) => Promise<ReplyOf<Name>>;

export type Handlers<Names extends OperationName> = { readonly [Name in Names]: Handler<Name> };
