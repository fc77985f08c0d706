import assert from "node:assert/strict";
import { test } from "node:test";
import { shellUser } from "../support/shell-user.ts";

test("doctor finds a registry's sites, and the clock, in order", async (t) => {
  const { findings } = await shellUser(t).json("arcbroker", "doctor", "-Y", "grid.test");
  const about = (wanted) => findings.filter(({ topic }) => topic === wanted);
  assert.deepEqual(
    about("sites")
      .map(({ status, message }) => `${status} ${message.split(":")[0]}`)
      .sort(),
    ["ok ce1.grid.test", "ok ce2.grid.test", "ok ce3.grid.test"],
  );
  assert.deepEqual(
    about("clock").map(({ status }) => status),
    ["ok"],
  );
  assert.deepEqual(
    findings.filter(({ status }) => status === "problem"),
    [],
  );
});

test("doctor tells a site that answers over LDAP from one that admits the user", async (t) => {
  const { findings } = await shellUser(t).json("arcbroker", "doctor", "-C", "ce1.grid.test", "--no-authentication");
  assert.equal(findings.find(({ topic }) => topic === "sites").status, "problem");
});
