import assert from "node:assert/strict";
import { eventually } from "./programs.ts";

export const TES = "/ga4gh/tes/v1";

const ENDS = ["COMPLETE", "EXECUTOR_ERROR", "SYSTEM_ERROR", "CANCELED"];

/** A TES client for one of a service's users. `get` and `post` give `{ status, ...body }`. */
export function tesClient(service, { token }) {
  const send = (method) => async (path, body) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(service.url + TES + path, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, ...(await response.json()) };
  };
  const [get, post] = [send("GET"), send("POST")];
  const client = {
    get,
    post,
    async create(task) {
      const { id, error } = await post("/tasks", task);
      assert.ok(id, error?.message);
      return id;
    },
    /** Gives the whole task, with its last log as `log`. */
    async until(id, states = ENDS) {
      await eventually(async () => states.includes((await get(`/tasks/${id}`)).state), { seconds: 600, everyMs: 400 });
      const task = await get(`/tasks/${id}?view=FULL`);
      return { ...task, log: task.logs.at(-1) };
    },
    run: async (task) => client.until(await client.create(task)),
  };
  return client;
}

/** An executor that runs a shell's command. */
export function shell(script, fields = {}) {
  return { image: "tools", command: ["sh", "-c", script], ...fields };
}
