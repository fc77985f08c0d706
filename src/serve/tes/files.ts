import { access, constants, stat } from "node:fs/promises";
import { posix } from "node:path";
import { parseUrl } from "../../describe/locations.ts";
import { invalid } from "../../describe/source.ts";
import { listArchive } from "../../io/disk/archive.ts";
import { readFailure } from "../../io/disk/files.ts";
import { isPattern } from "../../io/text/patterns.ts";
import { failureOf } from "../../model/errors.ts";
import type { RemoteFile } from "../../model/job.ts";
import { REGISTRY } from "../../sites/launcher/launcher.ts";
import { fixedFolderOf, type Image, type StepInput, type StepOutput } from "../../sites/launcher/steps.ts";
import { inField } from "./fields.ts";
import { allowedPath, localPathOf, type Sender } from "./local-files.ts";
import type { TesInput, TesOutput } from "./schema.ts";

// What a task's images, inputs and outputs are to its job.

export type Input = { readonly path: string; readonly isFolder: boolean } & (
  | Omit<StepInput, "path">
  | { readonly content: string }
);

/** A workflow that is run again writes to the same URLs, and a site would serve what it had cached. */
const FRESH = { cache: "check" };

export async function readImage(name: string, sender: Sender): Promise<Image> {
  const { configuration } = sender;
  const { images } = configuration.settings.service;
  const given = Object.hasOwn(images, name) ? images[name] : undefined;
  const image = given ?? name;
  const path = localPathOf(image);
  if (path === undefined) {
    if (!image.includes("://")) return `docker://${image}`;
    return REGISTRY.test(image) ? image : remote(image, FRESH);
  }
  const here = async () => {
    const { source, isFolder } = await localInput(
      await allowedPath(path, given ? { configuration, owner: configuration.user } : sender),
    );
    if (isFolder) throw invalid(`${path} is a folder, and no image file`);
    return source;
  };
  // As for the commands, a bare path is the node's unless it is a file here.
  if (!image.startsWith("/")) return here();
  return path.startsWith("/cvmfs/") ? path : here().catch((error) => failureOf(error) && path);
}

export async function readInput(input: TesInput, field: string, sender: Sender): Promise<Input> {
  const { url, content, type } = input;
  const path = posix.resolve(input.path);
  if (content || (content === "" && !url)) {
    if (type === "DIRECTORY") throw invalid(`${field}.type: content makes a file`);
    return { path, isFolder: false, content };
  }
  if (!url) throw invalid(`${field}.url is missing`, "give url or content");
  return inField(`${field}.url`, async () => {
    const local = localPathOf(url);
    if (local === undefined) {
      if (type === "DIRECTORY") throw invalid("a site cannot list a remote folder", "name its files");
      return { path, isFolder: false, source: remote(url, FRESH) };
    }
    const found = await localInput(await allowedPath(local, sender));
    // Some clients call everything a file.
    if (type === "DIRECTORY" && !found.isFolder) throw invalid(`${local} is not a folder`);
    return { path, ...found };
  });
}

async function localInput(path: string): Promise<Omit<StepInput, "path"> & { isFolder: boolean }> {
  if (path.includes("*")) throw invalid(`${path} has a * in its name`, "an input takes no wildcards");
  const [stats, listing] = await access(path, constants.R_OK)
    .then(() => Promise.all([stat(path), listArchive(path)]))
    .catch((cause) => Promise.reject(readFailure(path, cause)));
  if (!listing && !stats.isFile()) throw invalid(`${path} is not a regular file`);
  const executable = !listing && (stats.mode & constants.S_IXUSR) > 0;
  return { source: { kind: "local", path }, isFolder: listing !== undefined, ...(executable && { executable }) };
}

export async function readOutput(output: TesOutput, field: string, sender: Sender): Promise<StepOutput> {
  const { url, type, path_prefix } = output;
  const path = posix.resolve(output.path);
  const pattern = hasWildcards(output) ? path : undefined;
  if (pattern !== undefined) {
    if (path_prefix === undefined) throw invalid(`${field}.path_prefix is missing`, "a path with wildcards needs one");
    if (fixedFolderOf(path) === "/") throw invalid(`${field}.path: wildcards must be within a folder`);
    if (!posix.join(fixedFolderOf(path), "/").startsWith(posix.join(baseOf(output), "/"))) {
      throw invalid(`${field}.path_prefix must be a folder of the path, above its wildcards`);
    }
  }
  const isFolder = pattern !== undefined || type === "DIRECTORY";
  const destination = await inField(`${field}.url`, async () => {
    const local = localPathOf(url);
    if (local === undefined) return remote(isFolder ? url.replace(/\/*(\?|$)/, "/$1") : url, { overwrite: "yes" });
    await allowedPath(local, sender);
    return undefined;
  });
  return { path: baseOf(output), pattern, isFolder, destination };
}

/** Nextflow gives a `path_prefix` only where it sees * or ?, and otherwise ends the URL with `s_{1,2}.fq` too. */
export function withPrefix(output: TesOutput): TesOutput {
  const { path, path_prefix, url } = output;
  if (path_prefix !== undefined || /[*?]/.test(path) || !isPattern(path)) return output;
  const folder = fixedFolderOf(posix.resolve(path));
  const tail = posix.resolve(path).slice(folder.length);
  const ending = [tail, encodeURI(tail)].find((each) => url.endsWith(each));
  return folder === "/" || !ending ? output : { ...output, path_prefix: folder, url: url.slice(0, 1 - ending.length) };
}

/** `a[1]` may be a file's very name. */
export function hasWildcards({ path, path_prefix }: TesOutput): boolean {
  return path_prefix === undefined ? /[*?]/.test(path) : isPattern(path);
}

/** The path in the container for which the output's `url` stands. */
export function baseOf(output: TesOutput): string {
  return posix.resolve("/", hasWildcards(output) ? (output.path_prefix ?? "") : output.path);
}

function remote(url: string, options: RemoteFile["options"]): RemoteFile {
  if (!url.includes("://")) throw invalid(`"${url}" is neither a URL nor an absolute path`);
  const file = parseUrl(url);
  return { ...file, options: { ...options, ...file.options } };
}
