import { test } from "node:test";
import { chainAndRing } from "../support/peer-scenario.ts";
import { offerLocal } from "../support/peers.ts";

test("three brokers, with a local site behind the last", (t) =>
  chainAndRing(t, {
    equip: (gamma) => offerLocal(gamma, { box: 8 }),
    demand: "(count=2)",
    site: "box@gamma",
    slots: 8,
  }));
