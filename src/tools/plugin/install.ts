import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { PLUGIN_BROKER } from "../../broker/brokering.ts";
import { writeFileAtomically } from "../../io/disk/files.ts";
import { packagePath } from "../../io/disk/package.ts";
import { runProgram } from "../../io/running/program.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";

export interface InstallOptions {
  readonly policy?: string;
  /** In place of the user's own site-packages. */
  readonly directory?: string;
  /** The Python that ARC was built with. */
  readonly python?: string;
  readonly signal: AbortSignal;
}

export interface Installation {
  readonly path: string;
  /** The value of arcsub's `-b`. */
  readonly broker: string;
  /** The lines that make it the default. */
  readonly clientConf: readonly string[];
  /** What `PYTHONPATH` must include, where Python does not look by itself. */
  readonly pythonPath?: string;
}

const MODULE = "arcbroker_plugin.py";
/** The system's Python comes first: ARC's packages embed that one, whatever environment is active. */
const PYTHONS = ["/usr/bin/python3", "python3"];
const PRINT_USER_SITE = "import arc, site; arc.Broker; print(site.getusersitepackages())";

export async function installPlugin(options: InstallOptions): Promise<Installation> {
  const pythonPath = options.directory && resolve(options.directory);
  const path = join(pythonPath || (await userSitePackages(options)), MODULE);
  // ARC's client may run where PATH has neither, as under cron.
  const command = JSON.stringify([process.execPath, packagePath("dist", "arcbroker.js")]);
  const source = await readFile(packagePath("dist", MODULE), "utf8");
  const module = source.replace(/^COMMAND = .*$/m, () => `COMMAND = ${command}`);
  await writeFileAtomically(path, module, 0o644).catch((cause) => {
    throw new BrokerError("invalid-input", `cannot write ${path}: ${messageOf(cause)}`, { cause });
  });

  const broker = options.policy ? `${PLUGIN_BROKER}:${options.policy}` : PLUGIN_BROKER;
  const [name, ...rest] = broker.split(":");
  const clientConf = ["[common]", `brokername=${name}`, `brokerarguments=${rest.join(":")}`];
  return { path, broker, clientConf, pythonPath };
}

async function userSitePackages({ python, signal }: InstallOptions): Promise<string> {
  const candidates = python ? [python] : PYTHONS;
  for (const program of candidates) {
    // From the root, so that no folder named arc beside the user is taken for ARC's module.
    const surroundings = { directory: "/", signal, maxBytes: 2 ** 16 };
    const { output, failure } = await runProgram([program, "-c", PRINT_USER_SITE], surroundings);
    if (!failure) return output.trim();
  }
  throw new BrokerError("not-found", `ARC's Python module cannot be imported by ${candidates.join(" or ")}`, {
    suggestion: "install nordugrid-arc-plugins-python, or name ARC's Python with --python",
  });
}
