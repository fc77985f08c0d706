import { CHANNEL_RECHECK_SECONDS } from "../../broker/workspace.ts";
import { invalid } from "../../describe/source.ts";
import { readInteger, readSeconds } from "../../describe/values.ts";
import type { Job } from "../../model/job.ts";
import { MINUTE } from "../../model/time.ts";
import { loadPolicy } from "../../policy/catalogue.ts";
import type { ServiceContext } from "../context.ts";
import { inField } from "./fields.ts";
import type { TesTask } from "./schema.ts";

type Needs = Partial<Job> & { readonly policy?: string };

const PARAMETERS = new Map<string, (text: string, context: ServiceContext) => Needs | Promise<Needs>>([
  ["walltime", (text) => ({ wallSeconds: readSeconds(text, MINUTE) })],
  ["gpus", (text) => ({ gpus: readInteger(text) })],
  ["queue", (text) => ({ queue: text || undefined })],
  ["policy", readPolicy],
]);

export const BACKEND_PARAMETERS = [...PARAMETERS.keys()];

export interface Resources {
  readonly needs: Needs;
  /** As the task is to show them: the standard has unknown parameters dropped, with a warning. */
  readonly shown: TesTask["resources"];
  readonly warnings: readonly string[];
}

export async function readResources({ resources }: TesTask, context: ServiceContext): Promise<Resources> {
  const { cpu_cores, ram_gb, disk_gb, backend_parameters, backend_parameters_strict } = resources ?? {};
  const cores = cpu_cores || 1;
  const needs: Needs = {
    ...(cores > 1 && { cores, coresPerNode: cores }),
    memoryMb: ram_gb ? Math.ceil((ram_gb * 1024) / cores) : undefined,
    diskMb: disk_gb ? Math.ceil(disk_gb * 1024) : undefined,
  };
  const known: Record<string, string> = {};
  const warnings: string[] = [];
  for (const [key, text] of Object.entries(backend_parameters ?? {})) {
    const field = `resources.backend_parameters.${key}`;
    const read = PARAMETERS.get(key.toLowerCase());
    if (read) {
      Object.assign(needs, await inField(field, () => read(text, context)));
      known[key] = text;
    } else if (backend_parameters_strict) {
      throw invalid(`${field} is not supported`, `the parameters are ${BACKEND_PARAMETERS.join(", ")}`);
    } else warnings.push(`${field} is not supported, and was ignored`);
  }
  return { needs, warnings, shown: backend_parameters ? { ...resources, backend_parameters: known } : resources };
}

async function readPolicy(text: string, { guard, configuration }: ServiceContext): Promise<Needs> {
  const policy = guard.policy(text);
  await loadPolicy(text, { ...configuration, recheckSeconds: CHANNEL_RECHECK_SECONDS });
  return { policy };
}
