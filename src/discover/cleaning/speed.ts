import { isDefined, sumOf } from "../../model/collections.ts";
import type { NodeType } from "../../model/target.ts";

/**
 * The score of a core of speed 1, best benchmark first. WLCG counts 1000 SPECint2000 as 4 HEP-SPEC06, and scaled
 * HEPScore23 to equal HEP-SPEC06.
 */
const REFERENCE_SCORES: readonly (readonly [name: RegExp, score: number])[] = [
  [/^(hep-?score|hs23)/, 4],
  [/^(hep-?spec|hs06)/, 4],
  [/^(spec-?int-?(2000|2k)|si2k|si00)$/, 1000],
];
const REFERENCE_MHZ = 1000;
const PLAUSIBLE_SPEEDS = { lowest: 0.01, highest: 50 };

/** The mean speed of a queue's cores. */
export function speedOf(nodeTypes: readonly NodeType[], notes: Set<string>): number | undefined {
  const known = nodeTypes
    .map((nodeType) => {
      const speed = coreSpeed(nodeType, notes);
      return speed === undefined ? undefined : { speed, cores: (nodeType.nodes || 1) * (nodeType.cores ?? 1) };
    })
    .filter(isDefined);
  if (known.length === 0) return undefined;
  const mean = sumOf(known, ({ speed, cores }) => speed * cores) / sumOf(known, ({ cores }) => cores);
  return Number(mean.toPrecision(4));
}

function coreSpeed({ benchmarks = {}, cpuMhz }: NodeType, notes: Set<string>): number | undefined {
  const measures = REFERENCE_SCORES.flatMap(([pattern, reference]) =>
    Object.entries(benchmarks)
      .filter(([name]) => pattern.test(name))
      .map(([name, value]) => ({ name, value, speed: value / reference })),
  );
  if (cpuMhz !== undefined) measures.push({ name: "clock speed", value: cpuMhz, speed: cpuMhz / REFERENCE_MHZ });
  for (const { name, value, speed } of measures) {
    // ARC's configuration has HEPSPEC 1.0 as its default.
    if (value !== 1 && speed >= PLAUSIBLE_SPEEDS.lowest && speed <= PLAUSIBLE_SPEEDS.highest) return speed;
    notes.add(`ignored ${name} ${value} in the speed: not plausible for one core`);
  }
  return undefined;
}
