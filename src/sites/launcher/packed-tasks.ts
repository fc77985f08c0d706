import { partsOfJobPath } from "../paths.ts";
import type { Site } from "../site.ts";
import { DONE_FOLDER } from "./pack.ts";

/** What a task's part of a pack's job goes by. */
export function packedUri(packUri: string, number: number): string {
  return `${packUri}#${number}`;
}

export function isPackedUri(uri: string): boolean {
  return /#\d+$/.test(uri);
}

/** A site at which each packed task that has ended is a job of its own. Only its pack can be cleaned or asked about. */
export function withPackedTasks(site: Site): Site {
  const partsOf = (uri: string): [packUri: string, folder: string] => {
    const [packUri = "", number] = uri.split("#");
    return [packUri, `${DONE_FOLDER}/${number}`];
  };
  const forWholeJobs =
    <Value>(ask: (uris: readonly string[], signal?: AbortSignal) => Promise<ReadonlyMap<string, Value>>) =>
    async (uris: readonly string[], signal?: AbortSignal): Promise<ReadonlyMap<string, Value>> => {
      const whole = uris.filter((uri) => !isPackedUri(uri));
      return whole.length > 0 ? ask(whole, signal) : new Map();
    };
  return {
    ...site,
    status: forWholeJobs(site.status),
    clean: forWholeJobs(site.clean),
    renew: forWholeJobs(site.renew),
    async files(uri, signal, within) {
      if (!isPackedUri(uri)) return site.files(uri, signal, within);
      const [packUri, folder] = partsOf(uri);
      const files = (await site.files(packUri, signal, folder)).filter(({ path }) => path.startsWith(`${folder}/`));
      return files.map((file) => ({ ...file, path: file.path.slice(folder.length + 1) }));
    },
    read(uri, path, ...rest) {
      if (!isPackedUri(uri)) return site.read(uri, path, ...rest);
      const [packUri, folder] = partsOf(uri);
      return site.read(packUri, [folder, ...partsOfJobPath(path)].join("/"), ...rest);
    },
    log: (uri, signal) => site.log(isPackedUri(uri) ? partsOf(uri)[0] : uri, signal),
  };
}
