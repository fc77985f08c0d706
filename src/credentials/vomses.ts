import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { readFailure, readTextFile } from "../io/disk/files.ts";
import { userHome } from "../io/disk/home.ts";
import { COMMENTS } from "../io/text/comments.ts";
import { didYouMean } from "../io/text/suggest.ts";
import { BrokerError, failureOf, type Warn } from "../model/errors.ts";
import type { Lookup } from "./lookup.ts";
import { MAX_CREDENTIAL_BYTES } from "./secrets.ts";

export interface VomsServer {
  readonly alias: string;
  readonly vo: string;
  /** `host:port`. */
  readonly address: string;
}

/** Alias, host, port, the server's DN and the VO. Old files have the Globus version after them. Quotes are needed only around spaces. */
const FIELD = /"([^"]*)"|(#.*)|[^\s"]+/g;
const NAME = /^[\w.-]+$/;
const MAX_DEPTH = 8;

/** From the file or folder that is named, or else from all the usual ones. */
export async function readVomses(named: string | undefined, lookup: Lookup): Promise<VomsServer[]> {
  const { environment, clientConf, warn } = lookup;
  const chosen = named || environment.X509_VOMS_FILE || environment.X509_VOMSES || clientConf?.vomsesPath;
  const own = [".arc", ".voms", ".glite"].map((folder) => join(userHome(environment), folder, "vomses"));
  const paths = chosen ? [chosen] : [...own, "/etc/vomses", "/etc/grid-security/vomses"].filter(existsSync);
  const servers: VomsServer[] = [];
  for (const path of paths) servers.push(...(await readPath(path, warn)));
  return servers;
}

/** The servers of the VO that has this alias or name, in the order in which to try them. */
export function serversOf(name: string, known: readonly VomsServer[]): [VomsServer, ...VomsServer[]] {
  const named = known.filter(({ alias }) => alias === name);
  const [first, ...others] = named.length > 0 ? named : known.filter(({ vo }) => vo === name);
  if (first) return [first, ...others.filter(({ vo }) => vo === first.vo)];
  const aliases = known.map(({ alias }) => alias);
  throw new BrokerError("not-found", `no vomses file names a server of the VO ${name}`, {
    suggestion: didYouMean(name, aliases) ?? "put the line that your VO publishes into ~/.arc/vomses",
  });
}

export function parseVomses(text: string, file: string, warn?: Warn): VomsServer[] {
  return text.split(/\r\n?|\n/).flatMap((untrimmed, index) => {
    const line = untrimmed.trim();
    const fields = [...line.matchAll(FIELD)].flatMap(([word, quoted, comment]) => (comment ? [] : (quoted ?? word)));
    const [alias, host = "", port = "", subject = "", vo = ""] = fields;
    const isSound =
      fields.length <= 6 && NAME.test(host) && NAME.test(vo) && /^\d+$/.test(port) && Number(port) < 2 ** 16;
    if (alias && isSound && (subject === "" || subject.includes("=")))
      return [{ alias, vo, address: `${host}:${port}` }];
    if (line && !line.startsWith("#")) {
      const message = 'ignoring a line that is not "alias" "host" "port" "server\'s DN" "VO", in straight quotes';
      warn?.({ code: "vomses", message, location: { file, line: index + 1 } });
    }
    return [];
  });
}

async function readPath(path: string, warn?: Warn, depth = 0): Promise<VomsServer[]> {
  const fail = (cause: unknown): never => {
    throw readFailure(path, cause);
  };
  if (!(await stat(path).catch(fail)).isDirectory())
    return parseVomses(await readTextFile(path, MAX_CREDENTIAL_BYTES, COMMENTS.lines), path, warn);
  // A link may lead back up.
  if (depth > MAX_DEPTH) return [];
  // Another VO's broken file must not stop this one.
  const skip = (error: unknown): VomsServer[] => {
    warn?.({ code: "vomses", message: failureOf(error).message });
    return [];
  };
  const names = (await readdir(path).catch(fail)).filter((name) => !name.startsWith(".")).sort();
  return (await Promise.all(names.map((name) => readPath(join(path, name), warn, depth + 1).catch(skip)))).flat();
}
