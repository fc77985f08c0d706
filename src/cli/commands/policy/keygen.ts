import { createKeyFile } from "../../../policy/channels/key-file.ts";
import { defineCommand } from "../../command.ts";
import { value } from "../../flags/kinds.ts";
import { print, printAside, printJson } from "../../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("file", { type: "string", demandOption: true, describe: "Where to write the secret key" })
      .option("replaces", value(undefined, "The old key, which vouches for the new"))
      .example("$0 policy keygen vo.key", "Write vo.key and vo.key.pub")
      .example("$0 policy keygen 2028.key --replaces vo.key", "Rotate; members follow by themselves"),

  async run({ file, replaces, json }) {
    const created = await createKeyFile(file, { replaces });
    if (json) {
      printJson(created);
    } else {
      printAside(`Keep ${created.keyFile} secret. Members need the public key, which is in ${created.publicKeyFile}:`);
      print(created.publicKey);
    }
    return 0;
  },
});
