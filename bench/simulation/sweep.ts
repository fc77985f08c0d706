// Other slices, site tables and refresh periods than those of the six scenarios.
import { readFileSync } from "node:fs";
import { loadReference, scenarioPath } from "./reference.ts";

/** The reference scenario that has each log, and each table of sites. */
const LOGS = { metacentrum: "meta-busy", cerit: "cerit-fed", lcg: "lcg-ung", hpc2n: "hpc2n-wide" };
const TABLES = { meta14: "meta-1k", fed8: "cerit-fed", ung40: "lcg-ung", quad4: "hpc2n-wide" };

const SLICE_RECORDS = 3000;
const REFRESH_SECONDS = [120, 600, 1800];
/** Multiples of a table's cores, so that grids range from nearly idle to overloaded. */
const SIZES = [1, 0.5, 1, 3, 1];

/** Each slice on each table. */
function combinationsOf(firstRecords) {
  return Object.entries(firstRecords)
    .flatMap(([log, firsts]) => firsts.map((first) => ({ log, records: [first, first + SLICE_RECORDS - 1] })))
    .flatMap((slice) => Object.keys(TABLES).map((table) => ({ ...slice, table })))
    .map((combination, index) => ({
      ...combination,
      size: SIZES[index % SIZES.length],
      refresh: REFRESH_SECONDS[index % REFRESH_SECONDS.length],
    }));
}

/** Some of the policies' constants were chosen on these. */
export const COMBINATIONS = [
  ...combinationsOf({
    metacentrum: [13_001, 51_001, 100_001],
    cerit: [14_901],
    lcg: [1, 60_001, 105_001],
    hpc2n: [12_001, 88_001, 165_001],
  }),
  { log: "metacentrum", records: [75_001, 95_000], table: "meta14", size: 10, refresh: 600 },
  { log: "lcg", records: [160_001, 180_000], table: "meta14", size: 10, refresh: 600 },
  { log: "hpc2n", records: [180_001, 200_000], table: "meta14", size: 10, refresh: 600 },
];

/** A check on the others, so choose nothing on these. */
export const CHECK_COMBINATIONS = combinationsOf({
  metacentrum: [3_001, 41_001, 80_001],
  cerit: [2_001],
  lcg: [13_001, 95_001, 155_001],
  hpc2n: [4_001, 72_001, 135_001],
});

export function describeCombination({ log, records, table, size, refresh }) {
  return `${log} ${records.join("–")}, ${table} × ${size}, ${refresh} s`;
}

export async function loadCombination({ log, records, table, size, refresh }) {
  const file = JSON.parse(readFileSync(scenarioPath(TABLES[table]), "utf8"));
  const sites = file.sites.map((site) => ({ ...site, cores: Math.ceil(site.cores * size) }));
  return loadReference(LOGS[log], { records, sites, refresh });
}
