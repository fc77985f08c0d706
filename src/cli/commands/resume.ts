import { defineJobAction } from "../jobs/action.ts";

export default defineJobAction({
  example: ["arcresume -s Failed", "Continue the failed jobs where they stopped"],
  done: "resumed",
  appliesTo: ({ state }) => state === "failed",
  act: (broker, refs, options) => broker.resume(refs, options),
});
