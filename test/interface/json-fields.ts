import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../support/files.ts";
import { runCommand } from "../support/programs.ts";

const GRID = `file:${join(ROOT, "infosys-fixtures/test-grid/glue2-xml")}`;
const JOB = "&(jobname=pinned)(executable=/bin/echo)(arguments=a)(stdout=out)(walltime=5)(memory=100)";
const ROW = `&(jobname=row$(INDEX))(executable=/bin/sh)(arguments=-c 'echo oops >&2; exit '$(code))(stderr=errors)`;
const HERE = ["-C", "local:here?slots=1"];

/** Run in this order, in one new home. Each is named by its words up to the first list, and may end in its exit status. */
const COMMANDS = [
  ["parse", [join(ROOT, "examples/jobs/hello.xrsl")]],
  ["info", ["-C", GRID]],
  ["rank", ["-C", GRID, "-b", "FastestQueue", "-e", JOB]],
  ["sub", [...HERE, "--wait", "-e", JOB]],
  ["stat", ["-l", "pinned"]],
  ["history", ["pinned"]],
  ["resolve", ["pinned"]],
  ["pin", ["pinned"]],
  ["get", ["-k", "pinned"]],
  ["agent", ["--once"]],
  ["clean", ["pinned"]],
  ["sub", [...HERE, "--campaign", "mended", "--parameters", "rows.csv", "--wait", "-e", ROW], 1],
  ["status", ["mended"]],
  ["status", []],
  ["wait", ["mended"], 1],
  ["rerun", ["mended"]],
  ["wait", ["mended", "--fetch", "out"], 1],
  ["types add", ["fit", "--seconds", "60"]],
  ["types list", []],
  ["token issue", ["reader", "--expires", "1", "--note", "a"]],
  ["token list", []],
  ["policy list", []],
  ["policy show", ["Random"]],
  ["policy keygen", ["vo.key"]],
  ["simulate", [join(ROOT, "examples/scenario.json"), "-b", "Random"]],
];
/** Objects whose keys are data, or depend on what the machine can measure. */
const MAPS =
  /(^|\.)(figures|components|rejectedCounts|benchmarks|parameters|byCpuType|counts|largest)$|^(campaigns\.)?(usage\.)?sites$/;

/** The fields that the built commands print with `--json`. */
export async function jsonFields() {
  const home = mkdtempSync(join(tmpdir(), "arcbroker-"));
  const lines = new Set();
  try {
    writeFileSync(join(home, "rows.csv"), "code\n0\n3\n");
    for (const [command, args, expected = 0] of COMMANDS) {
      const options = { cwd: home, env: { HOME: home, ARCBROKER_HOME: home } };
      const { stdout, stderr, status } = await runCommand(
        "arcbroker",
        [...command.split(" "), ...args, "--json"],
        options,
      );
      if (status !== expected) throw new Error(`${command} failed: ${stderr}`);
      for (const field of fieldsOf(JSON.parse(stdout), "")) lines.add(`json ${command} ${field}`);
    }
  } finally {
    rmSync(home, { recursive: true });
  }
  return [...lines];
}

function fieldsOf(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, path));
  if (typeof value !== "object" || value === null || MAPS.test(path)) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const field = path ? `${path}.${key}` : key;
    return [field, ...fieldsOf(inner, field)];
  });
}
