import { homedir } from "node:os";
import { join, resolve } from "node:path";

export type Environment = Readonly<Record<string, string | undefined>>;

export function userHome(environment: Environment): string {
  return environment.HOME || homedir();
}

/** The folder of arcbroker's settings and state. */
export function brokerHome(environment: Environment): string {
  return resolve(environment.ARCBROKER_HOME || join(userHome(environment), ".arc", "arcbroker"));
}

/** A path as the settings give it: `~/` is the user's home, and a relative one starts at arcbroker's. */
export function settingsPath(path: string, home: string, environment: Environment): string {
  return resolve(home, expandHome(path, environment));
}

export function expandHome(path: string, environment: Environment): string {
  return path.startsWith("~/") ? join(userHome(environment), path.slice(2)) : path;
}
