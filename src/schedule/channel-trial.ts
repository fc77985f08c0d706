import { policyFromSource } from "../rank/catalogue.ts";
import type { Manifest } from "../rank/channels/manifest.ts";
import { openSandbox } from "../sandbox/sandbox.ts";
import { describePolicy } from "./open-policy.ts";

/** Runs a channel's scripts as its members will, and throws the first fault. */
export async function tryChannel({ vo, policies, taskTypes }: Manifest): Promise<void> {
  for (const { name, file, source, parameters } of policies) {
    await describePolicy(
      await policyFromSource({ name: `${vo}/${name}`, origin: "channel", file, source, presets: [parameters] }),
    );
  }
  for (const { fields, script } of taskTypes) {
    if (!script) continue;
    const sandbox = await openSandbox({ script: { label: `task type "${fields.name}"`, ...script } });
    await sandbox.close();
  }
}
