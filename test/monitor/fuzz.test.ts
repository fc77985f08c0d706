import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { BrokerError } from "../../src/model/errors.ts";
import { configuredMonitors } from "../../src/monitor/configured.ts";
import { temporaryFolder } from "../support/files.ts";
import { monitorSettings } from "../support/monitoring.ts";

const document = { from: "data", sites: { ce: "*" } };
const SAMPLES = [
  [
    { type: "ganglia", ...document },
    '<GANGLIA_XML><GRID NAME="g" LOCALTIME="9"><HOSTS UP="2" DOWN="0"/><METRICS NAME="cpu_num" SUM="4" NUM="2"/></GRID><CLUSTER NAME="c" LOCALTIME="9"><HOST NAME="h" TN="1" TMAX="20"><METRIC NAME="load_one" VAL="1"/></HOST></CLUSTER></GANGLIA_XML>',
  ],
  [
    { type: "nagios", ...document, figures: { load: "l" } },
    "hoststatus {\nhost_name=a\ncurrent_state=0\nlast_check=9\nperformance_data=l=1;2\n}\n",
  ],
  [
    { type: "nagios", ...document },
    '{"result":{"type_code":0,"message":""},"data":{"hostlist":{"a":{"name":"a","status":2,"last_check":9000}}}}',
  ],
  [
    { type: "prometheus", ...document, figures: { up: "up" } },
    '{"data":{"resultType":"vector","result":[{"metric":{"instance":"a"},"value":[9,"1"]}]}}',
  ],
  [{ type: "json", ...document, figures: { up: "/up" } }, '{"a":{"time":"2027-01-15T08:00:00Z","up":1}}'],
  [{ type: "series", figure: "up", sites: { ce: "data" } }, "1800000000 1.5 a\n1800000001,2\n"],
];

const insertion = fc.oneof(fc.string({ maxLength: 4 }), fc.constantFrom("", "\n", "null", "1e999", "__proto__", "[]"));
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(6), insertion), { maxLength: 3 });

for (const [settings, sample] of SAMPLES) {
  test(`damaged ${settings.type} data gives finite figures or a BrokerError: ${sample.slice(0, 10)}`, async (t) => {
    const directory = temporaryFolder(t);
    const { monitors } = monitorSettings({ monitors: [settings] });
    const [monitor] = configuredMonitors(monitors, { directory, deadlineSeconds: 60, now: () => 10 });
    const figuresIn = async (text) => {
      writeFileSync(join(directory, "data"), text);
      return Object.values((await monitor.read({ signal: t.signal, warn() {} })).ce ?? {});
    };
    assert.notEqual((await figuresIn(sample)).length, 0);

    const holds = async (edits) => {
      const edit = (text, [at, cut, added]) => [...text].toSpliced(at % (text.length + 1), cut, added).join("");
      try {
        return (await figuresIn(edits.reduce(edit, sample))).every((f) => Number.isFinite(f.value + f.measuredAt));
      } catch (error) {
        return error instanceof BrokerError;
      }
    };
    await fc.assert(fc.asyncProperty(edits, holds), { seed: 1, numRuns: 200 });
  });
}
