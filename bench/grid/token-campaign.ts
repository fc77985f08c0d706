// Ten minutes of jobs at ARC 7 on a device login whose tokens last two.
import { runTokenCampaign } from "../../test/support/token-campaign.ts";

const cleanups = [];
try {
  console.log(await runTokenCampaign({ after: (cleanup) => cleanups.push(cleanup) }, { steps: 14, jobSeconds: 30 }));
} finally {
  for (const cleanup of cleanups) await cleanup();
}
