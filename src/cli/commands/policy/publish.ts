import { systemClock } from "../../../model/time.ts";
import type { Manifest } from "../../../policy/channels/manifest.ts";
import { publishChannel } from "../../../policy/channels/publish.ts";
import { tryChannel } from "../../../rank/pool/channel-trial.ts";
import { requireCasesToPass } from "../../../tools/policies/run-cases.ts";
import { defineCommand } from "../../command.ts";
import { figure, toggle, value } from "../../flags/kinds.ts";
import { print, printJson, printWarning } from "../../output.ts";
import { bundleDocument, bundleLines } from "./channel-report.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("folder", { type: "string", demandOption: true, describe: "Holds channel.toml and the scripts" })
      .options({
        key: { ...value(undefined, "The file from policy keygen"), demandOption: true },
        out: { ...value(undefined, "The folder that the web serves"), demandOption: true },
        number: figure(undefined, "The version, if not one more than that in --out"),
        force: toggle(undefined, "Publish even if a policy fails its test cases"),
      })
      .example("$0 policy publish channel --key vo.key --out /var/www/policies", "Write bundle.json there"),

  async run({ folder, key, out, number, force, json }) {
    async function checkScripts(manifest: Manifest): Promise<void> {
      await tryChannel(manifest, printWarning);
      if (!force) await requireCasesToPass(manifest);
    }
    const options = { keyFile: key, out, version: number, now: systemClock, checkScripts };
    const { bundle, file, publicKey } = await publishChannel(folder, options);
    if (json) printJson({ ...bundleDocument(bundle), file, key: publicKey });
    else print(`Published version ${bundle.version} of ${bundle.vo} as ${file}`, ...bundleLines(bundle));
    return 0;
  },
});
