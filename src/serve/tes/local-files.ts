import { realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Configuration } from "../../broker/configuration.ts";
import { invalid } from "../../describe/source.ts";
import { BrokerError } from "../../model/errors.ts";

/** The path on this machine that a task's `url` names, unless it is remote. */
export function localPathOf(url: string): string | undefined {
  if (url.startsWith("/")) return resolve(url);
  if (!/^file:/i.test(url)) return undefined;
  const [, path] = /^file:(?:\/\/(?:localhost)?)?(\/(?!\/).*)$/i.exec(url) ?? [];
  if (!path || path.includes("%00")) throw invalid(`${url} is no file of this machine`, "write it like file:///PATH");
  try {
    return resolve(decodeURIComponent(path));
  } catch {
    // Snakemake puts a path after file:// as it is.
    return resolve(path);
  }
}

export interface Sender {
  readonly owner: string;
  readonly configuration: Configuration;
}

/** Where the path now leads through any links, provided that the owner may read and write there. It need not exist. */
export async function allowedPath(path: string, sender: Sender): Promise<string> {
  const real = await realPathOf(path);
  await requireAllowed(real, path, sender);
  return real;
}

export async function requireAllowed(real: string, path: string, { owner, configuration }: Sender): Promise<void> {
  if (owner === configuration.user) return;
  const folders = await Promise.all(foldersOf(owner, configuration).map(realPathOf));
  if (folders.some((folder) => join(real, "/").startsWith(join(folder, "/")))) return;
  throw new BrokerError("forbidden", `${path} is not in a folder that you may use, or a link leads out of it`, {
    suggestion: "the service's operator names those in service.folders",
  });
}

export function foldersOf(owner: string, { user, settings }: Configuration): readonly string[] {
  const { folders } = settings.service;
  if (owner === user) return ["/"];
  return (Object.hasOwn(folders, owner) && folders[owner]) || [];
}

function realPathOf(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await realPathOf(dirname(path)), basename(path)));
}
