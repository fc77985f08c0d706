// Ten minutes of jobs at ARC 7 on a device login whose tokens last two.
import { runTokenCampaign } from "../../test/support/token-campaign.ts";
import { withScope } from "../timing.ts";

console.log(await withScope((scope) => runTokenCampaign(scope, { steps: 14, jobSeconds: 30 })));
