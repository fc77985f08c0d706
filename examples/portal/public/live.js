// Sends forms without leaving the page, so that no error loses what was typed, and keeps the table up to date.
const PAGE_SIZE = 50;
const CONFLICT = 409;
const byId = (id) => document.getElementById(id);
const form = byId("new-task");
let formKey = crypto.randomUUID();
let shown = PAGE_SIZE;
let latestRequest = 0;

async function post(path, body) {
  const reply = await fetch(path, { method: "POST", body }).catch(() => undefined);
  byId("problem").textContent = reply ? await reply.text() : "The portal does not answer. Try again in a moment.";
  return reply;
}

async function refresh() {
  const request = ++latestRequest;
  const reply = await fetch(`tasks?shown=${shown}`).catch(() => undefined);
  const rows = reply?.ok ? await reply.text() : undefined;
  if (request !== latestRequest) return;
  byId("offline").hidden = rows !== undefined;
  if (rows === undefined) return;
  const focusedId = document.activeElement.id;
  // The server has escaped what users wrote.
  byId("tasks").innerHTML = rows;
  byId(focusedId)?.focus();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new FormData(form);
  body.set("formKey", formKey);
  const reply = await post("tasks", body);
  // After any other failure the task may exist, so the next try has the same key.
  if (reply?.ok || reply?.status === CONFLICT) formKey = crypto.randomUUID();
  if (reply?.ok) form.reset();
  if (reply?.status === CONFLICT)
    byId("problem").textContent = "Your earlier text arrived. Submit again to send this one too.";
});

byId("tasks").addEventListener("click", async ({ target }) => {
  if (target.name === "cancel") await post(`tasks/${target.id}/cancel`);
  if (target.id === "older") shown += PAGE_SIZE;
  if (target.tagName === "BUTTON") await refresh();
});

// The browser reopens a broken stream by itself, and changes may have been missed until then.
const events = new EventSource("events");
for (const type of ["open", "message", "error"]) events.addEventListener(type, refresh);
