// Fetches the table again whenever one of the user's tasks changes.
let latestRequest = 0;

async function refresh() {
  const request = ++latestRequest;
  const reply = await fetch("/tasks");
  const rows = await reply.text();
  if (!reply.ok || request !== latestRequest) return;
  const focusedId = document.activeElement.id;
  // The server has escaped what users wrote.
  document.getElementById("tasks").innerHTML = rows;
  document.getElementById(focusedId)?.focus();
}

const events = new EventSource("/events");
events.addEventListener("message", refresh);
// Changes may have been missed before the stream opened, or while it was broken.
events.addEventListener("open", refresh);
