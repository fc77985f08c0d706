import assert from "node:assert/strict";
import { parseJobs } from "../../src/describe/parse.ts";
import { BrokerError, formatProblem } from "../../src/model/errors.ts";

export const SEEDED = { seed: 20, numRuns: 300 };

/** The job that `/bin/true` with these further relations makes. */
export async function jobWith(relations, options) {
  return (await parseJobs(`&(executable=/bin/true)${relations}`, options)).jobs[0];
}

/** The message, with its place and suggestion, of the `BrokerError` that `attempt` must throw. */
export async function refusal(attempt) {
  try {
    await attempt();
  } catch (error) {
    if (error instanceof BrokerError) return formatProblem(error);
    throw error;
  }
  assert.fail("it was accepted");
}
