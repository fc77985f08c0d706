import { join } from "node:path";
import type { Warn } from "../../model/errors.ts";
import type { Network } from "../network.ts";
import { type Notes, notesOf } from "../state.ts";
import type { Backend } from "./backend.ts";
import { createInbox, type Inbox } from "./inbox.ts";
import { createRegister, type Register } from "./register.ts";

/** What the parts of a provider share. */
export interface ProviderContext {
  readonly network: Network;
  readonly backend: Backend;
  readonly register: Register;
  readonly inbox: Inbox;
  /** In seconds, of the latest jobs that finished, under the empty key. */
  readonly turnarounds: Notes<readonly number[]>;
  readonly warn: Warn;
}

export function openProvider(network: Network, backend: Backend, warn: Warn): ProviderContext {
  const { database, home } = network;
  const inbox = createInbox(join(home, "peer-inputs"));
  return {
    network,
    backend,
    register: createRegister(database),
    inbox,
    turnarounds: notesOf(database, "turnaround"),
    warn,
  };
}
