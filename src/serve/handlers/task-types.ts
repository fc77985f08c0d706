import type { CallOptions } from "../../broker/broker.ts";
import type { AuthenticatedRequest, Handlers, ServiceContext } from "../context.ts";

export function taskTypeHandlers({ broker }: ServiceContext): Handlers<"taskTypes" | "addTaskType" | "removeTaskType"> {
  return {
    taskTypes: async (_, { call }) => ({ taskTypes: await broker.taskTypes(call) }),
    async addTaskType({ taskType }, visit) {
      await broker.addTaskType(taskType, editorOf(visit));
      return {};
    },
    async removeTaskType({ name }, visit) {
      await broker.removeTaskType(name, editorOf(visit));
      return {};
    },
  };
}

/** A call that names no owner is the operator's, who may change anybody's types. */
function editorOf({ bearer, call }: AuthenticatedRequest): CallOptions {
  return bearer.role === "operator" ? { signal: call.signal } : call;
}
