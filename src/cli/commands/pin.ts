import { isFinal } from "../../model/task.ts";
import { defineJobAction } from "../jobs/action.ts";

export default defineJobAction({
  example: ["arcbroker pin fit", "Keep the jobs named fit where they are"],
  done: "pinned",
  appliesTo: ({ state }) => !isFinal(state),
  act: (broker, refs, options) => broker.pin(refs, true, options),
});
