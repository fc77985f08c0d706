import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Environment, userHome } from "../io/disk/home.ts";

/** The first of these that exists, under the user's `.arc` and `.globus` folders and then in ARC's installation. */
export function firstExisting(
  environment: Environment,
  places: { inHome: string; inInstallation: readonly string[]; last: string },
): string | undefined {
  const installation = environment.ARC_LOCATION || "/usr";
  return [
    ...[".arc", ".globus"].map((folder) => join(userHome(environment), folder, places.inHome)),
    ...places.inInstallation.map((path) => join(installation, path)),
    places.last,
  ].find(existsSync);
}
