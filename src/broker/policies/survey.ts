import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { failureOf } from "../../model/errors.ts";
import {
  type LoadedPolicy,
  listPolicies,
  loadPolicy,
  type PolicySource,
  policyFromSource,
} from "../../rank/catalogue.ts";
import { subscribedPolicies } from "../../rank/channels/subscribed.ts";
import { describePolicy } from "../../schedule/open-policy.ts";

export interface PolicySummary extends Pick<PolicySource, "name" | "origin"> {
  readonly description?: string;
  readonly hash?: string;
  /** Why the script cannot be used. */
  readonly error?: string;
}

const MAX_SANDBOXES = 4;

/** Every policy that can be named, without using the network. A broken script hides none of the others. */
export async function surveyPolicies(home: string): Promise<PolicySummary[]> {
  const inTurn = pLimit(Math.min(MAX_SANDBOXES, availableParallelism()));
  const [scripts, subscribed] = await Promise.all([listPolicies(home), subscribedPolicies(home)]);
  return Promise.all([
    ...subscribed.map(({ name, source }) =>
      inTurn(summarise, { name, origin: "channel" }, () =>
        policyFromSource({ name, origin: "channel", file: `${name}.js`, source }),
      ),
    ),
    ...scripts.map(({ name, origin, file }) => inTurn(summarise, { name, origin }, () => loadPolicy(file, { home }))),
  ]);
}

async function summarise(entry: PolicySummary, load: () => Promise<LoadedPolicy>): Promise<PolicySummary> {
  try {
    const { stamp, declaration } = await describePolicy(await load());
    return { ...entry, description: declaration.description, hash: stamp.hash };
  } catch (error) {
    return { ...entry, error: failureOf(error).message };
  }
}
