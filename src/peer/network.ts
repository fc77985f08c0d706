import { resolve } from "node:path";
import { readTextFile } from "../io/disk/files.ts";
import type { SqliteDatabase } from "../io/disk/sqlite.ts";
import { createHttpClient, type HttpClient } from "../io/net/http.ts";
import { MEGABYTE } from "../io/text/quantities.ts";
import { BrokerError } from "../model/errors.ts";
import type { Clock } from "../model/time.ts";
import { type Authenticator, createAuthenticator } from "./connection/authentication.ts";
import { createPeerClient, type PeerClient } from "./connection/client.ts";
import { type Connection, createConnection } from "./connection/connection.ts";
import { type Copy, createCopy } from "./resources/copy.ts";
import type { OwnSettings, PeeringSettings, PeerSettings } from "./settings.ts";
import { type Notes, notesOf, openPeerState } from "./state.ts";

export interface Peer {
  readonly name: string;
  readonly settings: PeerSettings;
  readonly authenticator: Authenticator;
  readonly connection: Connection;
  readonly client: PeerClient;
  /** Of what it offers us. */
  readonly copy: Copy;
}

/** This broker among those that its settings list. */
export interface Network {
  readonly own: OwnSettings;
  readonly home: string;
  readonly peers: ReadonlyMap<string, Peer>;
  /** Our users, by the accounts under which providers know them. */
  readonly owners: Notes<string>;
  readonly database: SqliteDatabase;
  readonly now: Clock;
  close(): Promise<void>;
}

export interface NetworkOptions {
  readonly home: string;
  readonly settings: PeeringSettings;
  readonly timeoutSeconds?: number;
  readonly now: Clock;
}

/** Contacts nobody. */
export async function openNetwork({ home, settings, timeoutSeconds, now }: NetworkOptions): Promise<Network> {
  const own = ownSettingsOf(settings);
  const database = await openPeerState(home);
  const clients: HttpClient[] = [];

  function peerOf(name: string, settings: PeerSettings): Peer {
    const { caFile, tokenFile, publicKey } = settings;
    const tls = async () => ({ ca: caFile && (await readTextFile(resolve(home, caFile), 4 * MEGABYTE)) });
    // Enough that transfers, however long, leave room for heartbeats.
    const http = createHttpClient({ timeoutSeconds, tls, connections: 64 });
    clients.push(http);
    const authenticator = createAuthenticator({ home, tokenFile, publicKey, keyFile: own.keyFile }, now);
    const connection = createConnection(name, settings, { records: notesOf(database, "connection"), now });
    const parts = { ownName: own.name, name, settings, authenticator, connection };
    const client = createPeerClient({ ...parts, client: http });
    return { ...parts, client, copy: createCopy({ ...parts, client, database, now }) };
  }

  return {
    own,
    home,
    peers: new Map(Object.entries(settings.peers).map(([name, peer]) => [name, peerOf(name, peer)])),
    owners: notesOf(database, "owner"),
    database,
    now,
    async close() {
      await Promise.all(clients.map((http) => http.close()));
      database.close();
    },
  };
}

function ownSettingsOf({ peering, peers }: PeeringSettings): OwnSettings {
  const wrong = (problem: string) => new BrokerError("invalid-input", `the settings ${problem}`);
  if (!peering) throw wrong("list peers, but give this broker no name under [peering]");
  for (const [name, { publicKey, url }] of Object.entries(peers)) {
    if (name === peering.name) throw wrong(`list this broker, ${name}, as its own peer`);
    if (publicKey && url && !peering.keyFile) throw wrong(`need peering.keyFile, to sign requests to ${name}`);
  }
  const listed = peering.sites.find((site) => Object.hasOwn(peers, site) || /^peer:/i.test(site));
  if (listed) throw wrong(`have the peer ${listed} among peering.sites; passOn says whether its offers are passed on`);
  return peering;
}
