import { withLauncher } from "../../src/sites/launcher/launching-site.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { siteContract } from "../support/site-contract.ts";

const open = (options) => async (t) =>
  (await startScriptedArex(t, { run: runForReal, ...options })).connect(scriptedUser(t));

siteContract("ARC 6 that never republishes", open({ version: 6, publishSeconds: Number.POSITIVE_INFINITY }));
siteContract("ARC 7 that always republishes", open({ version: 7 }));

const onCondor = async (t) => withLauncher(await open({ version: 7, batchSystem: "condor" })(t), { fetchesUrls: true });
siteContract("ARC 7 on HTCondor", onCondor, { target: { batchSystem: "condor", limits: {} } });
