import { BrokerError } from "../../model/errors.ts";
import type { SiteDescription } from "./scenario.ts";

/** In the layout that gives clock speeds, a core of this many MHz has a speed of 100 %. */
const REFERENCE_MHZ = 2500;

/** Reads a machine file of the Alea simulator, in either of its two layouts. */
export function parseMachines(text: string, file?: string): SiteDescription[] {
  return text.split(/\r\n?|\n/).flatMap((line, index) => {
    const row = line.trim();
    if (row === "" || /^[;#]/.test(row)) return [];
    const fail = (message: string): never => {
      throw new BrokerError("invalid-input", message, { location: { file, line: index + 1 } });
    };
    return [parseCluster(row.split(row.includes("\t") ? "\t" : /\s+/), fail)];
  });
}

function parseCluster(fields: readonly string[], fail: (message: string) => never): SiteDescription {
  const column = (number: number, meaning: string, pattern = /^\d{1,7}$/): number => {
    const field = fields[number - 1]?.trim() ?? "";
    if (pattern.test(field) && Number(field) > 0) return Number(field);
    return fail(`column ${number} (${meaning}) is "${field.slice(0, 40)}", which is not a positive number`);
  };
  const name = fields[1]?.trim() ?? "";
  if (fields.length >= 9) {
    const speedPercent = Math.max(1, Math.round((column(3, "MHz") * 100) / REFERENCE_MHZ));
    return { name, cores: column(9, "total cores"), speedPercent };
  }
  if (fields.length !== 6) return fail(`an Alea machine file has 6 or 11 columns, and this line has ${fields.length}`);
  const speedPercent = Math.max(1, Math.round(column(5, "relative speed", /^\d{1,3}(\.\d+)?$/) * 100));
  return { name, cores: column(3, "nodes") * column(4, "cores per node"), speedPercent };
}
