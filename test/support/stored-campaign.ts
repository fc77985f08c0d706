import { join } from "node:path";
import { chunksOf } from "../../src/model/collections.ts";
import { createJob } from "../../src/model/job.ts";
import { encodeRecord } from "../../src/tracker/record/codec.ts";
import { openStore } from "../../src/tracker/record/store/open.ts";

/** Writes one of Ann's campaigns straight into the service's store. `fieldsOf(row)` gives what sets a task apart. */
export async function storeCampaign(service, campaign, count, fieldsOf) {
  const store = openStore(join(service.home, "tasks.db"));
  const taskOf = (row) => {
    const { job, ...fields } = fieldsOf(row);
    const common = { version: 1, campaign, owner: "ann", attempts: [], course: {}, createdAt: 1, updatedAt: 1 };
    return encodeRecord({ ...common, id: storedId(campaign, row), job: createJob(job ?? {}), ...fields });
  };
  const rows = Array.from({ length: count }, (_, index) => index + 1);
  for (const some of chunksOf(rows, 10_000)) await store.add(some.map(taskOf));
  await store.close();
}

export const storedId = (campaign, row) => `0${campaign}-${String(row - 1).padStart(6, "0")}`;
