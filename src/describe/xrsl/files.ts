import { posix } from "node:path";
import { withoutUndefined } from "../../model/collections.ts";
import type { InputFile, Job, OutputFile, RemoteFile } from "../../model/job.ts";
import { formatUrl, parseLocation, parseUrl, splitOption, withOptions } from "../locations.ts";
import { invalid } from "../source.ts";

type Row = readonly string[];

/** In A-REX's dialect, an upload has its size and checksum in place of a source. */
const SIZE_AND_CHECKSUM = /^(\d*)(?:\.\d*)?$/;

export function readInput([name = "", location = "", ...options]: Row, isServerDialect: boolean): InputFile {
  if (name === "") throw invalid("a file has no name");
  const upload = { name, source: { kind: "local", path: name } } as const;
  if (location.trim() === "") return upload;
  const size = isServerDialect ? SIZE_AND_CHECKSUM.exec(location)?.[1] : undefined;
  if (size !== undefined) return size ? { ...upload, sizeBytes: Number(size) } : upload;
  const source = parseLocation(location);
  if (source.kind === "remote") return { name, source: withOptionList(source, options) };
  return { name, source: withOptions(source, Object.fromEntries(options.map(splitOption))) };
}

export function readOutput([name = "", location = "", ...options]: Row): OutputFile {
  if (name === "") throw invalid("a file has no name");
  const destination = parseLocation(location);
  return destination.kind === "remote" ? { name, destination: withOptionList(destination, options) } : { name };
}

/** Options after a `location=` belong to that replica. */
function withOptionList(file: RemoteFile, options: Row): RemoteFile {
  const main = { file, options: new Map<string, string>() };
  const replicas: (typeof main)[] = [];
  let delegationId: string | undefined;
  for (const [name, value] of options.map(splitOption)) {
    if (name === "location") replicas.push({ file: parseUrl(value), options: new Map() });
    else if (name === "delegationid") delegationId = value;
    else (replicas.at(-1) ?? main).options.set(name, value);
  }
  const finished = (entry: typeof main) => withOptions(entry.file, Object.fromEntries(entry.options));
  const urls = replicas.map((replica) => formatUrl(finished(replica)));
  return { ...finished(main), ...withoutUndefined({ delegationId, replicas: urls.length > 0 ? urls : undefined }) };
}

/** The job's own executable need not be listed among the inputs, since it is added to them later. */
export function markExecutables(inputs: readonly InputFile[], names: Row, program = ""): InputFile[] {
  const known = new Set([program, ...inputs.map(({ name }) => name)].map(posix.normalize));
  const stranger = names.find((name) => !known.has(posix.normalize(name)));
  if (stranger !== undefined) throw invalid(`"${stranger}" is not an input`, `add (inputfiles=("${stranger}" ""))`);
  const marked = new Set(names.map(posix.normalize));
  return inputs.map((input) => (marked.has(posix.normalize(input.name)) ? { ...input, executable: true } : input));
}

export function markOptional({ outputs }: Job, names: Row): OutputFile[] {
  const known = new Set(outputs.map(({ name }) => posix.normalize(name)));
  const stranger = names.find((name) => !known.has(posix.normalize(name)));
  if (stranger !== undefined) throw invalid(`"${stranger}" is not an output`, `add (outputfiles=("${stranger}" ""))`);
  const marked = new Set(names.map(posix.normalize));
  return outputs.map((output) => (marked.has(posix.normalize(output.name)) ? { ...output, optional: true } : output));
}
