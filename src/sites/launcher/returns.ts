import { posix } from "node:path";
import { covers, isPattern, shellMatches } from "../../io/text/patterns.ts";
import { shellWord } from "../../io/text/shell.ts";
import type { Job, OutputFile, RemoteFile } from "../../model/job.ts";

// How each output gets back from a node. A *flat* site returns only named files at the top of the job's folder, and
// puts files of its own there. ARC's HTCondor back end does, where nodes do not share the front end's disk.

/** These agree with results.sh. */
const SENT_LIST = ".arcbroker-sent";
const BY_LIST: OutputFile = { name: `@${SENT_LIST}` };
const MOVED = ".arcbroker-output-";

/** What A-REX and HTCondor have in the job's folder, or in the one through which outputs leave the node. */
const SITES_NAME =
  /^(log|tmp|var|user\.proxy|condorjob\.(sh|jdl)|_?condor_[^/]*|\.(job|machine|update|execution_overlay)\.ad|\.chirp\.config)(\/|$)/;

/** Any other, such as `res`, `run.d` or `mass_0.5`, may well be a folder's. */
const FILES_NAME = /\.(?!(dir|zarr)$)[a-z][a-z\d]{1,5}$/i;

export interface Return {
  /** What the site is asked to keep or send. */
  readonly declared: readonly OutputFile[];
  /** What results.sh does for it. */
  readonly step?: string;
  /** It would not come back without the launcher. */
  readonly needsLauncher?: boolean;
}

export function isSitesName(name: string): boolean {
  return SITES_NAME.test(posix.normalize(name));
}

export function survivesFlatSite(name: string): boolean {
  return /^[\w.+=-]+$/.test(posix.normalize(name)) && !isSitesName(name);
}

export function returnsOf(job: Job, isFlat: boolean): Return[] {
  const sitesOwn = [job.stdout, job.stderr].filter((name) => name && (!isFlat || survivesFlatSite(name)));
  const isSitesOwn = ({ name }: OutputFile): boolean =>
    [job.logDirectory, ...sitesOwn].some((own) => own && posix.normalize(own) === posix.normalize(name));
  const returnOf = (output: OutputFile, index: number): Return => {
    const { name, destination } = output;
    if (isSitesOwn(output)) return { declared: [output] };
    if (name.startsWith("@")) return isFlat ? byList(`listed ${wordFor(name.slice(1))}`) : { declared: [output] };
    if (destination) return isFlat ? sentFromFlatSite(output, destination, index) : { declared: [output] };
    if (isPattern(name) || (isFlat && !survivesFlatSite(name)))
      return { declared: [], step: matching(name, "store"), needsLauncher: true };
    return { declared: [output], step: onPath("expect", name), needsLauncher: isFlat && !FILES_NAME.test(name) };
  };
  // Keeping the whole folder is then the launcher's work, and no longer covers the streams that the site writes.
  const streams = isFlat
    ? [...new Set(sitesOwn)].flatMap((name) => (name && !isListed(job, name) ? { name } : []))
    : [];
  return [...job.outputs, ...streams].map(returnOf);
}

function isListed({ outputs }: Job, name: string): boolean {
  return outputs.some((output) => posix.normalize(output.name) === posix.normalize(name));
}

/** The steps that put all these outputs into the archive, each file once where that is plain from the names. */
export function storingAll(outputs: readonly OutputFile[]): string[] {
  const names = [...new Set(outputs.map(({ name }) => posix.join("/", name, ".")))];
  const isCovered = (name: string): boolean =>
    !isPattern(name) && names.some((other) => other !== name && covers(other, name.slice(1)));
  return names.filter((name) => !isCovered(name)).map((name) => matching(name, "store"));
}

/** The steps that give the command what a name or a pattern stands for. */
export function matching(name: string, command: string): string {
  // `a[1]` may be a file's very name, and does not match itself.
  const steps = isPattern(name) ? shellMatches(pathOf(name), command) : [];
  return [...steps, ...(/[*?]/.test(name) ? [] : [onPath(command, name)])].join("\n");
}

function sentFromFlatSite(output: OutputFile, destination: RemoteFile, index: number): Return {
  const { name } = output;
  if (survivesFlatSite(name)) return { declared: [output] };
  if (name.endsWith("/")) return byList(`send ${wordFor(name)} ${shellWord(folderUrlOf(destination))}`);
  const step = `[ ! -f ${wordFor(name)} ] || duplicate ${wordFor(name)} ./${MOVED}${index}`;
  return { declared: [{ ...output, name: MOVED + index }], step, needsLauncher: true };
}

function byList(step: string): Return {
  return {
    declared: [BY_LIST],
    step: `true >>"$arc_outlet/${SENT_LIST}"\n${step}`,
    needsLauncher: true,
  };
}

/** With ARC's options, which go after the host. */
function folderUrlOf({ url, options = {} }: RemoteFile): string {
  const written = Object.entries(options).map(([name, value]) => `;${name}=${value}`);
  return url.replace(/^[^/]*\/\/[^/]*/, (start) => start + written.join("")).replace(/\/?$/, "/");
}

function onPath(command: string, name: string): string {
  return `${command} ${wordFor(name)}`;
}

function pathOf(name: string): string {
  return `.${posix.join("/", name, ".")}`.replace(/\/$/, "");
}

function wordFor(name: string): string {
  return shellWord(pathOf(name));
}
