import { test } from "node:test";
import { chainAndRing } from "../support/peer-scenario.ts";

test("three brokers, with the grid's ARC sites behind the last", (t) =>
  chainAndRing(t, {
    equip(gamma) {
      gamma.settings.peering.sites = [1, 2, 3].map((number) => `https://ce${number}.grid.test/arex`);
      gamma.settings.tracking.interval = 5;
      const { X509_USER_PROXY, X509_CERT_DIR } = process.env;
      Object.assign(gamma.env, { X509_USER_PROXY, X509_CERT_DIR });
    },
    demand: '(runTimeEnvironment="APPS/BIO/BLAST-2.13")',
    site: "ce3.grid.test",
    slots: 14,
  }));
