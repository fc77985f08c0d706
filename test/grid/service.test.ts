import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { startService } from "../support/service.ts";
import { shellUser } from "../support/shell-user.ts";

test("a job runs at a real site through a service that has no proxy of its own", async (t) => {
  const service = await startService(t, {
    settings: { service: { sites: ["ce3.grid.test"] }, tracking: { interval: 5, waitInterval: 2 } },
    environment: { X509_CERT_DIR: process.env.X509_CERT_DIR },
    users: ["ann"],
  });
  const user = shellUser(t, {
    files: {
      "job.xrsl": '&(executable="run.sh")(inputFiles=("in" ""))(stdout="out")(jobName="served")(wallTime=5)',
      "run.sh": "#!/bin/sh\ncat in",
      in: "hello",
    },
    environment: { ARCBROKER_SERVER: service.url, ARCBROKER_TOKEN: service.users.ann.token },
  });

  const { status, stderr } = await user.run("arcsub", "--fetch", "results", "job.xrsl");
  assert.equal(status, 0, stderr);
  assert.equal(readFileSync(user.path("results", "served", "out"), "utf8"), "hello");
  assert.deepEqual((await service.users.ann.get("/counts")).counts, {});
});
