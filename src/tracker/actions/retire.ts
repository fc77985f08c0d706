import { BrokerError } from "../../model/errors.ts";
import { OPEN_STATES } from "../../model/task.ts";
import { type Call, requireSummaries } from "../call/call.ts";
import { cancelRecords } from "./cancel.ts";

export async function retire(call: Call, ids: readonly string[]): Promise<void> {
  const open = await call.repository.find({ owner: call.owner, ids, states: OPEN_STATES });
  if (open.length > 0) await cancelRecords(call, open);
  await mark(call, ids, "retired");
}

export async function mark(
  call: Call,
  ids: readonly string[],
  standing: "retired" | "outdated" | undefined,
): Promise<void> {
  if (ids.length === 0) return;
  const summaries = requireSummaries(call);
  if (!summaries.mark)
    throw new BrokerError("unsupported", "this store cannot mark the tasks whose rows or inputs have changed");
  await summaries.mark(ids, standing);
}
