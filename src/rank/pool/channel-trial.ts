import type { Warn } from "../../model/errors.ts";
import { policyFromSource } from "../../policy/catalogue.ts";
import type { Manifest } from "../../policy/channels/manifest.ts";
import { openSandbox } from "../../sandbox/sandbox.ts";
import { tryPolicy } from "./trial.ts";

/** Runs a channel's scripts as its members will, and throws the first fault. */
export async function tryChannel({ vo, policies, taskTypes }: Manifest, warn: Warn): Promise<void> {
  for (const { name, parameters, ...script } of policies) {
    const policy = await policyFromSource({
      ...script,
      name: `${vo}/${name}`,
      origin: "channel",
      presets: [parameters],
    });
    for (const warning of (await tryPolicy(policy)).warnings) warn(warning);
  }
  for (const { fields, script } of taskTypes) {
    if (!script) continue;
    const sandbox = await openSandbox({ script: { label: `task type "${fields.name}"`, ...script } });
    await sandbox.close();
  }
}
