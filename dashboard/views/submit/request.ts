import { formatSome } from "../../../src/model/format.ts";
import type { ReplyOf, RequestOf } from "../../../src/serve/api/operations.ts";
import { filesIn, readBytes, readText, textIn } from "../../lib/forms.ts";
import { ask } from "../../lib/service.ts";
import { countIn } from "../../lib/states.ts";

const FILES_NAMED = 5;

/** A form that the service has found in order. Nothing has been uploaded or submitted. */
export interface Checked {
  readonly request: RequestOf<"submit">;
  readonly files: readonly File[];
  readonly reading: ReplyOf<"check">;
  /** Those that a campaign of this name has already. */
  readonly earlierTasks: number;
}

export async function check(fields: FormData): Promise<Checked> {
  const [parameters] = await Promise.all(filesIn(fields, "parameters").map(readText));
  const [campaign, array, policy] = ["campaign", "array", "policy"].map((name) => textIn(fields, name));
  const work = { description: String(fields.get("description")), array, parameters };
  const files = filesIn(fields, "files");
  await Promise.all(files.map(requireUnchanged));
  const reading = await ask("POST /check", work);
  const missing = reading.localInputs.filter((path) => !files.some(({ name }) => name === path));
  if (missing.length > 0)
    throw new Error(`the description names ${formatSome(missing, FILES_NAMED)}; ${remedyFor(missing)}`);
  const earlierTasks = campaign ? countIn((await ask("GET /summaries/counts", { campaign })).counts) : 0;
  return {
    request: { ...work, campaign, policy, pack: fields.has("pack") || undefined },
    files,
    reading,
    earlierTasks,
  };
}

function remedyFor(missing: readonly string[]): string {
  if (missing.some((path) => /[/*]/.test(path)))
    return "the page sends only single files, by their bare names, so use arcsub for folders";
  return `add ${missing.length > 1 ? "them" : "it"} under Input files`;
}

/** A browser will not send a file that has changed since it was chosen, and says only that the request failed. */
const requireUnchanged = (file: File) => readBytes(file, 1);

export async function upload(files: readonly File[]): Promise<{ path: string; upload: string }[]> {
  await Promise.all(files.map(requireUnchanged));
  const sent = [];
  for (const bytes of files) sent.push({ path: bytes.name, upload: (await ask("POST /uploads", {}, { bytes })).id });
  return sent;
}
