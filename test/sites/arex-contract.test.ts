import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { siteContract } from "../support/site-contract.ts";

const open = (options) => async (t) =>
  (await startScriptedArex(t, { run: runForReal, ...options })).connect(scriptedUser(t));

siteContract("ARC 6 that never republishes", open({ version: 6, publishSeconds: Number.POSITIVE_INFINITY }));
siteContract("ARC 7 that always republishes", open({ version: 7 }));
