import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { choosePolicy } from "../../src/broker/brokering.ts";
import { DEFAULT_POLICY } from "../../src/policy/settings.ts";
import { commandPath, runCommand } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { shellUser } from "../support/shell-user.ts";

const BROKER = "PythonBroker:arcbroker_plugin.Broker";

test("a broker that is the plugin stands for the plugin's policy", () => {
  const chosen = (asked, argumentText) => {
    const broker = argumentText && { name: "PythonBroker", arguments: argumentText, location: {} };
    return choosePolicy(asked, { directory: "/work", settings: {}, clientConf: { broker } }).spec;
  };
  assert.equal(chosen(undefined, "arcbroker_plugin.Broker:Benchmark:specint2000"), "Benchmark:specint2000");
  assert.equal(chosen(undefined, "arcbroker_plugin.Broker"), DEFAULT_POLICY);
  assert.equal(chosen(`${BROKER}:./mine.js`), "/work/mine.js");
  assert.equal(chosen(BROKER, "arcbroker_plugin.Broker:Random"), "Random");
  assert.equal(chosen(`${BROKER}Two`), `${BROKER}Two`);
});

test("install writes a module that starts this very program, and prints how to use it", async (t) => {
  const user = shellUser(t);
  const { stdout } = await user.run("arcbroker", "plugin", "install", "--directory", "py", "-b", "FastestQueue");
  assert.match(stdout, /export PYTHONPATH=.*\/py$/m);
  assert.match(stdout, /arcsub -b '?PythonBroker:arcbroker_plugin\.Broker:FastestQueue/);
  assert.match(stdout, /brokername=PythonBroker\n +brokerarguments=arcbroker_plugin\.Broker:FastestQueue$/m);
  const [, command] = /^COMMAND = (.*)$/m.exec(readFileSync(user.path("py/arcbroker_plugin.py"), "utf8"));
  assert.deepEqual(JSON.parse(command), [process.execPath, commandPath("arcbroker")]);

  const refused = await user.run("arcbroker", "plugin", "install", "--python", "/no/python");
  assert.match(refused.stderr, /cannot be imported by \/no\/python; install nordugrid-arc-plugins-python/);
  assert.equal(refused.status, 1);
});

test("a batch spreads, a job that is asked about twice counts once, and a bad job stops no other", async (t) => {
  const sites = await Promise.all([2, 1].map((speed) => startScriptedArex(t, { speed })));
  const policy = "export default { score: (job, { ours, speed }) => speed / 10 - ours.queued.size };";
  const user = shellUser(t, { files: { "spread.js": policy }, environment: scriptedUser(t).environment });
  const [fast, slow] = sites.map(({ host, endpoint }) => ({ host, source: endpoint }));
  const question = (number, candidates, xrsl = '&(executable="/bin/true")') =>
    JSON.stringify({ job: { number, adl: "", xrsl }, candidates });
  const input = [
    question(1, [fast]),
    question(1, [fast, slow]),
    question(2, [fast, slow], '&(executable="missing.sh")'),
    question(3, [fast, slow]),
    question(4, [fast, slow]),
  ].join("\n");
  const args = ["plugin", "advise", "--protocol", "1", "--broker", `${BROKER}:./spread.js`];
  const { stdout, stderr } = await runCommand("arcbroker", args, { input, cwd: user.home, env: user.env });
  const [first, second] = [fast, slow].map(({ host }) => `${host}/main`);
  const rankings = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).ranked);
  assert.deepEqual(rankings, [[first], [first, second], [], [second, first], [first, second]], stderr);
  assert.match(stderr, /^ERROR: arcbroker: the input .*missing\.sh does not exist/m);
  assert.match(stderr, new RegExp(`^job 3: ${second} \\(policy spread\\)$`, "m"));
  assert.deepEqual(
    sites.map(({ jobs }) => jobs.size),
    [0, 0],
  );
});
