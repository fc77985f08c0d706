import { defineJobAction } from "../jobs/action.ts";

export default defineJobAction({
  example: ["arcrenew -a", "Give all jobs the present proxy"],
  done: "renewed",
  // A failed job may have failed for want of a proxy, and can be resumed with a new one.
  appliesTo: ({ uri, state }) => uri !== undefined && state !== "finished" && state !== "cancelled",
  act: (broker, refs, options) => broker.renew(refs, options),
});
