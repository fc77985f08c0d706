import { formatDuration } from "../../../model/format.ts";
import { loadPolicy } from "../../../policy/catalogue.ts";
import { asOneScript } from "../../../policy/imports.ts";
import type { ParameterDeclaration, ParameterValue } from "../../../policy/policy.ts";
import { describePolicy } from "../../../rank/host/open-policy.ts";
import { defineCommand } from "../../command.ts";
import { toggle } from "../../flags/kinds.ts";
import { print, printJson } from "../../output.ts";
import { formatTable } from "../../table.ts";
import { catalogueOptions, POLICY_ARGUMENT } from "./policy-argument.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("policy", POLICY_ARGUMENT)
      .options({ source: toggle(undefined, "Print the script, with the helpers that it needs") })
      .example("$0 policy show gridway:RP_WEIGHT=2", "Show the parameters as they would be used"),

  async run(args) {
    const policy = await loadPolicy(args.policy, await catalogueOptions(args));
    const { origin, file, source } = policy;
    if (args.source && !args.json) {
      print(asOneScript(policy).replaceAll("\r\n", "\n").trimEnd());
      return 0;
    }

    const { stamp, declaration, parameters: values } = await describePolicy(policy);
    const { description, apiVersion = 1, needs = [] } = declaration;
    const { mandatory = [], optional = [] } = declaration.figures ?? {};
    const hooks = Object.keys(declaration).filter(
      (key) => key !== "description" && Reflect.get(declaration, key) === "function",
    );
    const parameters = Object.entries(declaration.parameters ?? {}).map(([name, declared]) => ({
      name,
      ...declared,
      value: values[name],
    }));
    if (args.json) {
      const figures = { mandatory, optional };
      printJson({ ...stamp, description, origin, file, apiVersion, parameters, figures, needs, hooks, source });
      return 0;
    }

    const facts = {
      Script: `${file} (${origin})`,
      "SHA-256": stamp.hash,
      Hooks: hooks.join(", "),
      "Mandatory figures": mandatory.join(", "),
      "Optional figures": optional.join(", "),
      Needs: needs.join(", "),
    };
    print(description ? `${stamp.name}: ${description}` : stamp.name);
    for (const [label, text] of Object.entries(facts)) if (text) print(`  ${label.padEnd(18)} ${text}`);
    const rows = parameters.map((it) => [it.name, formatValue(it.value, it), it.description ?? ""]);
    if (rows.length > 0) print("", formatTable(["Parameter", "Value", "Meaning"], rows));
    return 0;
  },
});

function formatValue(value: ParameterValue | undefined, { type }: ParameterDeclaration): string {
  return type === "duration" && typeof value === "number" ? formatDuration(value) : String(value ?? "-");
}
