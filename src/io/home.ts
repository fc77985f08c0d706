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
