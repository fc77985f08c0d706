import { unlessMissing } from "../../io/disk/files.ts";
import { hasCode } from "../../model/errors.ts";
import type { Site } from "../site.ts";

// The launcher of release 1 wrote no manifest, and its jobs may still be at sites.

/** It had the site keep this file, in which it named a fault of the site. */
export const FAULT_FILE = ".arcbroker/fault";
/** And this folder, in which it gathered the matches of patterns. */
const KEPT_FOLDER = ".arcbroker/outputs/";

/** Shows the gathered files where the job wrote them. */
export function withFirstLayout(site: Site): Site {
  return {
    ...site,
    files: async (uri, signal, within) =>
      (await site.files(uri, signal, within)).map((file) =>
        file.path.startsWith(KEPT_FOLDER) ? { ...file, path: file.path.slice(KEPT_FOLDER.length) } : file,
      ),
    read: (uri, path, ...rest) =>
      site.read(uri, path, ...rest).catch(async (error) => {
        const kept = hasCode(error, "not-found") && (await unlessMissing(site.read(uri, KEPT_FOLDER + path, ...rest)));
        return kept || Promise.reject(error);
      }),
  };
}
