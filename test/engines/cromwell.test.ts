import { join } from "node:path";
import { describe } from "node:test";
import { condaPackage } from "../support/conda.ts";
import { needsPrograms } from "../support/programs.ts";
import { EXAMPLE, startEngine, wdlContract } from "../support/tes-grid.ts";

function startCromwell(t, { service, folder }) {
  const java = ["-XX:TieredStopAtLevel=1", `-Dconfig.file=${join(EXAMPLE, "cromwell.conf")}`];
  const jar = join(condaPackage("cromwell"), "share/cromwell/cromwell.jar");
  const env = { ARCBROKER_SERVER: service.url, ARCBROKER_TOKEN: service.users.ann.token };
  return startEngine(t, "java", [...java, "-jar", jar, "run", "words.wdl", "-i", "inputs.json"], { cwd: folder, env });
}

describe("Cromwell", needsPrograms("java"), () => wdlContract(startCromwell, { outlivesService: true }));
