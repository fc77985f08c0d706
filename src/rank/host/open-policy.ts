import type { PolicyStamp } from "../../model/decision.ts";
import type { LoadedPolicy } from "../../policy/catalogue.ts";
import { type CheckedDeclaration, checkDeclaration } from "../../policy/declaration.ts";
import { resolveParameters } from "../../policy/parameters.ts";
import type { ParameterValues } from "../../policy/policy.ts";
import type { Script } from "../../sandbox/protocol.ts";
import { openSandbox, type Sandbox } from "../../sandbox/sandbox.ts";
import { ENGINE_THREAD } from "./engine-thread.ts";

export interface PolicyDescription {
  readonly stamp: PolicyStamp;
  readonly declaration: CheckedDeclaration;
  /** The values in force. */
  readonly parameters: ParameterValues;
}

export interface OpenPolicy extends PolicyDescription {
  readonly script: Script;
  readonly sandbox: Sandbox;
}

/** Starts the script and the engine in a sandbox, and checks what the script declares. */
export async function openPolicy(policy: LoadedPolicy): Promise<OpenPolicy> {
  const { file, source, modules, hash, origin } = policy;
  const script = { label: `policy "${policy.name}"`, file, source, modules };
  const sandbox = await openSandbox({
    script,
    ...ENGINE_THREAD,
  });
  try {
    const declaration = checkDeclaration(await sandbox.call("declaration", []), script);
    // Only a script that was given by its path has no name in the catalogue.
    const name = (origin === "file" && declaration.name) || policy.name;
    script.label = `policy "${name}"`;
    const parameters = resolveParameters(declaration.parameters ?? {}, policy);
    return { script, sandbox, stamp: { name, hash }, declaration, parameters };
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}

export async function describePolicy(policy: LoadedPolicy): Promise<PolicyDescription> {
  const { sandbox, stamp, declaration, parameters } = await openPolicy(policy);
  await sandbox.close();
  return { stamp, declaration, parameters };
}
