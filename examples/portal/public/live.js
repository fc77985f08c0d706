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

function showBusy(isBusy) {
  form.ariaBusy = String(isBusy);
  form.querySelector("button").textContent = isBusy ? "Submitting…" : "Submit";
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  const body = new FormData(form);
  body.set("formKey", formKey);
  showBusy(true);
  const reply = await post("tasks", body).finally(() => showBusy(false));
  // After any other failure the task may exist, so the next try has the same key.
  if (reply?.ok || reply?.status === CONFLICT) formKey = crypto.randomUUID();
  const isAsSent = [...new FormData(form)].every(([name, value]) => body.get(name) === value);
  if (reply?.ok && isAsSent) form.reset();
  if (reply?.status === CONFLICT)
    byId("problem").textContent = "Your earlier text arrived. Submit again to send this one too.";
});

byId("tasks").addEventListener("click", async ({ target }) => {
  if (target.name === "cancel") await post(`tasks/${target.id}/cancel`);
  if (target.id === "older") shown += PAGE_SIZE;
  if (target.tagName === "BUTTON") await refresh();
});

// A browser has six connections to a server, so one tab keeps the stream, for as long as it is open, and tells the others.
const tabs = new BroadcastChannel(location.pathname);
tabs.addEventListener("message", refresh);
navigator.locks.request(location.pathname, () => {
  const events = new EventSource("events");
  // The browser reopens a broken stream by itself, and changes may have been missed until then.
  for (const type of ["open", "message", "error"]) {
    events.addEventListener(type, refresh);
    events.addEventListener(type, () => tabs.postMessage(type));
  }
  return new Promise(() => {});
});
refresh();
