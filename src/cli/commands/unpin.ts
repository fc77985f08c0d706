import { isFinal } from "../../model/task.ts";
import { defineJobAction } from "../jobs/action.ts";

export default defineJobAction({
  example: ["arcbroker unpin -a", "Let the agent move any job"],
  done: "unpinned",
  appliesTo: ({ state }) => !isFinal(state),
  act: (broker, refs, options) => broker.pin(refs, false, options),
});
