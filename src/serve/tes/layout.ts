import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { invalid } from "../../describe/source.ts";
import { lineageOf, SCRATCH_FOLDERS, type StepOutput, type Steps } from "../../sites/launcher/steps.ts";
import type { Input } from "./files.ts";

interface Layout extends Pick<Steps, "steps" | "volumes"> {
  readonly inputs: readonly Input[];
  readonly outputs: readonly StepOutput[];
}

/** Refuses what no node could lay out, as that would otherwise count against one site after another. */
export function checkLayout({ steps, volumes, inputs, outputs }: Layout): void {
  const claims = [
    ...inputs.map(({ path, isFolder }, index) => ({ path, isFolder, field: `inputs.${index}.path` })),
    ...volumes.map((path, index) => ({ path, isFolder: true, field: `volumes.${index}` })),
    ...steps.flatMap((step, index) =>
      (["workdir", "stdout", "stderr"] as const).flatMap((name) => {
        const path = step[name];
        return path === undefined ? [] : { path, isFolder: name === "workdir", field: `executors.${index}.${name}` };
      }),
    ),
  ];
  const files = new Set(claims.flatMap(({ path, isFolder }) => (isFolder ? [] : path)));
  const folders = new Set([
    ...SCRATCH_FOLDERS.flatMap(lineageOf),
    ...claims.flatMap(({ path, isFolder }) => (isFolder ? path : [])),
  ]);
  const written = outputs.map(({ path, isFolder }, index) => ({ path, isFolder, field: `outputs.${index}.path` }));
  for (const { path, isFolder, field } of [...claims, ...written]) {
    const file = lineageOf(isFolder || folders.has(path) ? path : posix.dirname(path)).find((each) => files.has(each));
    if (file) throw invalid(`${field}: ${file} cannot be both a file and a folder`);
    if (!isFolder && !files.has(path) && !folders.has(path) && posix.dirname(path) === "/") {
      throw invalid(`${field}: an image's top folder is read-only`, "write the file in a folder");
    }
  }
  const last = new Map(inputs.map((input) => [input.path, input]));
  const clash = inputs.findIndex((input) => !isDeepStrictEqual(input, last.get(input.path)));
  if (clash >= 0) throw invalid(`inputs.${clash}.path: another input has the same path`);
}
