import assert from "node:assert/strict";
import { test } from "node:test";
import { needsPrograms, run } from "../support/programs.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";

test("promtool finds no fault in the service's metrics", needsPrograms("promtool"), async (t) => {
  const service = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
  await service.users.ann.post("/tasks", { jobs: [{ executable: "/bin/true" }] });
  const input = await (await (await service.user("prometheus", "monitor")).fetch("/metrics")).text();
  assert.match(input, /^arcbroker_http_request_duration_seconds_count{operation="submit"} 1$/m);
  assert.match(input, /^arcbroker_decisions_total{action="place"} 1$/m);
  assert.deepEqual(await run("promtool", ["check", "metrics"], { input }), { stdout: "", stderr: "", status: 0 });
});
