import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createJob } from "arcbroker";

export const OUTPUT = "sorted.txt";

/**
 * The portal writes the whole description, and a user gives only a name and a file's content. A description of the
 * user's own could name any file on this machine as an input, and any program.
 */
export async function submitSortJob(broker, { name, text }, options) {
  const folder = await mkdtemp(join(tmpdir(), "portal-"));
  try {
    const path = join(folder, "input.txt");
    // Browsers send a form's line ends as CRLF.
    await writeFile(path, text.replaceAll("\r\n", "\n"));
    const job = createJob({
      name,
      executable: "/usr/bin/sort",
      inputs: [{ name: "input.txt", source: { kind: "local", path } }],
      stdin: "input.txt",
      stdout: OUTPUT,
      wallSeconds: 300,
    });
    const [task] = await broker.submit([job], options);
    return task;
  } finally {
    // The broker has its own snapshot by now, for retries and moves.
    await rm(folder, { recursive: true });
  }
}
