import { type Authentication, openCredentials } from "../credentials/lookup.ts";
import type { RenewableCredentials } from "../credentials/token-source.ts";
import { keepRecent } from "../model/collections.ts";
import { BrokerError } from "../model/errors.ts";
import type { CallOptions } from "./broker.ts";
import { brokenConnection, type Connection, connect } from "./connection.ts";
import type { Workspace } from "./workspace.ts";

export interface Connections {
  forCall(call: CallOptions): Promise<Connection>;
  /** Absent for an owner whose credentials cannot be had. */
  forAgent(owner: string): Promise<Connection | undefined>;
  close(): Promise<void>;
}

const MAX_KEPT = 1000;

/** Finds whose credentials a call uses, and keeps each owner's connection for as long as those stay the same. */
export function createConnections(workspace: Workspace): Connections {
  const { configuration, options } = workspace;
  const kept = new Map<string, { readonly credentials: RenewableCredentials; readonly connection: Connection }>();

  function connectionOf(owner: string, credentials: RenewableCredentials, authentication?: Authentication): Connection {
    const last = kept.get(owner);
    const isSame = last && last.credentials.proxy === credentials.proxy && last.credentials.token === credentials.token;
    const entry = isSame ? last : { credentials, connection: connect(credentials, owner, workspace, authentication) };
    // A connection that is dropped may still be in use, and its sockets close by themselves once idle.
    keepRecent(kept, owner, entry, MAX_KEPT);
    return entry.connection;
  }

  async function ownConnection(): Promise<Connection> {
    try {
      const { authentication, delegation = "none" } = options;
      const wanted = delegation === "none" || delegation === authentication ? authentication : undefined;
      const warn = workspace.events.warnOwner(configuration.user);
      const credentials = await openCredentials({ ...configuration, authentication: wanted, warn });
      return connectionOf(configuration.user, credentials, authentication);
    } catch (error) {
      if (error instanceof BrokerError) return brokenConnection(error);
      throw error;
    }
  }

  return {
    async forCall({ owner, credentials }) {
      // A portal's user may happen to have our own user's name, and must not get our files' credentials by it.
      if (owner === undefined && !credentials && !options.credentialsOf) return ownConnection();
      const name = owner ?? configuration.user;
      return connectionOf(name, credentials ?? (await options.credentialsOf?.(name)) ?? {});
    },
    async forAgent(owner) {
      if (!options.credentialsOf) return owner === configuration.user ? ownConnection() : undefined;
      const credentials = await options.credentialsOf(owner);
      return credentials && connectionOf(owner, credentials);
    },
    async close() {
      await Promise.all([...kept.values()].map(({ connection }) => connection.close()));
    },
  };
}
