import { hash } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import type { Environment } from "../../io/disk/home.ts";
import { BrokerError } from "../../model/errors.ts";
import { type CommandOptions, createProcessHost, type Host } from "../shell/host.ts";
import { outputOf } from "../shell/runner.ts";

/** These win over the user's configuration. All else in it applies. */
export const STRICT_OPTIONS = [
  "BatchMode=yes",
  "StrictHostKeyChecking=yes",
  "RequestTTY=no",
  "RemoteCommand=none",
  "ClearAllForwardings=yes",
  "ForwardX11=no",
  "ServerAliveInterval=15",
].flatMap((option) => ["-o", option]);

const IDLE_SECONDS = 60;
/** A socket's path has about 104 bytes, and ssh adds 17 while it creates one. */
const MAX_SOCKET_PATH_BYTES = 85;
/** Whatever comes before this was printed by the user's start-up files. */
const START_MARK = "arcbroker-output-begins";
const MAX_GREETING_BYTES = 1024 ** 2;

export interface ConnectionOptions {
  /** For messages. */
  readonly name: string;
  /** `[user@]host[:port]`, checked against `SshDestination`. */
  readonly destination: string;
  readonly configFile?: string;
  /** Shell commands that run before each command. */
  readonly preamble?: string;
  /** A private folder for the sockets of shared connections. */
  readonly socketFolder: string;
  readonly environment: Environment;
  readonly timeoutSeconds: number;
}

export interface Connection extends Host {
  /** ssh and its arguments, for another process to run a command with. It joins a shared connection, but opens none. */
  commandLine(): Promise<readonly string[]>;
  /** The arguments that name this host to the ssh of a machine that lacks the user's aliases. */
  plainDestination(): Promise<readonly string[]>;
}

/** What the user's configuration comes to for one host. */
interface Resolved {
  readonly settings: ReadonlyMap<string, string>;
  /** Absent where the user shares connections in their own way, as for a login that needs a second factor. */
  readonly socket?: string;
}

/** A host reached through the system's OpenSSH client. */
export function connect(options: ConnectionOptions): Connection {
  const { name, configFile, socketFolder, timeoutSeconds, preamble = "" } = options;
  // A jump host gets none of our options, and must not be able to ask anything either.
  const environment = { ...options.environment, SSH_ASKPASS_REQUIRE: "never" };
  const wordsWith = (...extra: readonly string[]): [string, ...string[]] => [
    "ssh",
    ...(configFile ? ["-F", configFile] : []),
    ...STRICT_OPTIONS,
    ...["-o", `ConnectTimeout=${Math.ceil(timeoutSeconds)}`, ...extra, "--"],
    options.destination.includes(":") ? `ssh://${options.destination}` : options.destination,
  ];
  const hostWith = (...extra: readonly string[]): Host =>
    createProcessHost(name, (command) => [...wordsWith(...extra), forAnyShell(command)], environment);

  async function resolve(): Promise<Resolved> {
    const text = await outputOf(hostWith("-G"), "");
    const settings = new Map(text.split("\n").map((line) => [line.split(" ")[0] ?? "", line.replace(/^\S+ /, "")]));
    // The name covers all of the configuration, so a connection is never reused under another.
    const socket = join(socketFolder, hash("sha256", text).slice(0, 16));
    if (settings.has("controlpath") || Buffer.byteLength(socket) > MAX_SOCKET_PATH_BYTES) return { settings };
    await mkdir(socketFolder, { recursive: true, mode: 0o700 });
    return { settings, socket: socket.replaceAll("%", "%%") };
  }

  /** One login goes first, or a burst of commands would each log in, and sshd would turn some away. */
  async function logIn(): Promise<Host> {
    const { socket } = await resolve();
    if (!socket) return hostWith();
    const host = hostWith("-S", socket, "-o", "ControlMaster=auto", "-o", `ControlPersist=${IDLE_SECONDS}`);
    await outputOf(host, "");
    return host;
  }

  let login: Promise<Host> | undefined;
  async function* run(command: string, commandOptions?: CommandOptions): AsyncGenerator<Buffer> {
    try {
      login ??= logIn();
      const host = await unlessAborted(login, commandOptions?.signal);
      yield* afterMark(host.run(`${preamble}\necho ${START_MARK}; ${command}`, commandOptions), name);
    } catch (error) {
      login = undefined;
      throw explained(error, options.destination);
    }
  }

  return {
    name,
    run: (command, commandOptions) => Readable.from(run(command, commandOptions), { objectMode: false }),
    async commandLine() {
      const { socket } = await resolve();
      return wordsWith("-o", "ControlMaster=no", ...(socket ? ["-S", socket] : []));
    },
    async plainDestination() {
      const { settings } = await resolve();
      const [user = "", port = "", hostname = ""] = ["user", "port", "hostname"].map((key) => settings.get(key));
      return ["-l", user, "-p", port, "--", hostname];
    },
  };
}

/** sshd hands a command to the login shell, which may be csh or fish. They all read these characters alike. */
function forAnyShell(command: string): string {
  return `sh -c 'eval "$(echo ${Buffer.from(command).toString("base64")} | base64 -d)"'`;
}

function unlessAborted<Value>(promise: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

async function* afterMark(output: AsyncIterable<Buffer>, name: string): AsyncGenerator<Buffer> {
  const mark = `${START_MARK}\n`;
  let greeting: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of output) {
    if (!greeting) {
      yield chunk;
      continue;
    }
    greeting = Buffer.concat([greeting, chunk]);
    const position = greeting.indexOf(mark);
    if (position >= 0) {
      yield greeting.subarray(position + mark.length);
      greeting = undefined;
    } else if (greeting.length > MAX_GREETING_BYTES) break;
  }
  if (greeting) throw new BrokerError("bad-reply", `${name} lets us log in, but does not run our commands`);
}

/** ssh ends with the same status whatever went wrong, so only its words tell what trying again cannot cure. */
function explained(error: unknown, destination: string): unknown {
  if (!(error instanceof BrokerError) || error.code !== "unreachable") return error;
  const [name] = error.message.split(": ");
  if (/Host key verification failed/.test(error.message)) {
    const problem = /has changed/i.test(error.message) ? "has changed" : "is unknown";
    return new BrokerError("refused", `${name}: the host key ${problem}`, {
      cause: error,
      suggestion: `check the key by logging in to ${destination} with ssh`,
    });
  }
  const message = error.message.replace(/\s*\n/g, " ");
  if (!/Permission denied \(/.test(message)) return new BrokerError("unreachable", message, { cause: error });
  return new BrokerError("credentials", message, { cause: error, suggestion: "add your key to ssh-agent" });
}
