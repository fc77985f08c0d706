import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import * as v from "valibot";
import { validate } from "../../io/text/validate.ts";
import { failureOf } from "../../model/errors.ts";
import {
  type LoadedPolicy,
  listPolicies,
  loadPolicy,
  type PolicySource,
  policyFromSource,
} from "../../policy/catalogue.ts";
import { subscribedPolicies } from "../../policy/channels/subscribed.ts";
import { describePolicy } from "../../rank/host/open-policy.ts";
import { openSandbox } from "../../sandbox/sandbox.ts";

export interface PolicySummary extends Pick<PolicySource, "name" | "origin"> {
  readonly description?: string;
  /** Why the script cannot be used. */
  readonly error?: string;
}

const MAX_SANDBOXES = 4;

/** Every policy that can be named, without using the network. A broken script hides none of the others. */
export async function surveyPolicies(home: string): Promise<PolicySummary[]> {
  const inTurn = pLimit(Math.min(MAX_SANDBOXES, availableParallelism()));
  const [scripts, subscribed] = await Promise.all([listPolicies(home), subscribedPolicies(home)]);
  const own = scripts.filter(({ origin }) => origin === "user");
  const summaries = await Promise.all([
    ...own.map(({ name, origin, file }) => inTurn(summarise, { name, origin }, () => loadPolicy(file, { home }))),
    ...subscribed.map(({ name, source }) =>
      inTurn(summarise, { name, origin: "channel" }, () =>
        policyFromSource({ name, origin: "channel", file: `${name}.js`, source }),
      ),
    ),
    summariseShipped(scripts.filter(({ origin }) => origin === "shipped").map(({ name }) => name)),
  ]);
  return summaries.flat();
}

/** They are known to load, so they can share one sandbox, which saves a start for each. */
async function summariseShipped(names: readonly string[]): Promise<PolicySummary[]> {
  const imports = names.map((name, index) => `import p${index} from "arcbroker:${name}";`);
  const descriptions = names.map((_, index) => `p${index}.description`);
  const source = `${imports.join("")} export default () => [${descriptions.join()}];`;
  const script = await policyFromSource({ name: "list", origin: "shipped", file: "list.js", source });
  const sandbox = await openSandbox({ script: { ...script, label: "a shipped policy" } });
  try {
    const texts = validate(v.array(v.string()), await sandbox.call("default", []));
    return names.map((name, index) => ({ name, origin: "shipped", description: texts[index] }));
  } finally {
    await sandbox.close();
  }
}

async function summarise(entry: PolicySummary, load: () => Promise<LoadedPolicy>): Promise<PolicySummary> {
  try {
    const { declaration } = await describePolicy(await load());
    return { ...entry, description: declaration.description };
  } catch (error) {
    return { ...entry, error: failureOf(error).message };
  }
}
