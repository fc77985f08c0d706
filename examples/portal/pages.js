// The `html` tag escapes every value put into it, so what users and sites wrote stays text.
import { html } from "hono/html";

export const MAX_NAME_LENGTH = 100;

const CANCELLABLE = new Set(["held", "submitting", "queued", "running", "doubtful"]);

export function homePage(owner) {
  return html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Sorting portal</title>
    <link rel="stylesheet" href="/portal.css">
    <script type="module" src="/live.js"></script>
  </head>
  <body>
    <h1>Sorting portal</h1>
    <p>Signed in as <b>${owner}</b>.</p>
    <form id="new-task">
      <label>Name <input name="name" maxlength="${MAX_NAME_LENGTH}" required></label>
      <label>Lines to sort <textarea name="text" rows="6" required></textarea></label>
      <button>Submit</button>
    </form>
    <p id="problem" role="alert"></p>
    <p id="offline" role="alert" hidden>The portal does not answer, so this list may be out of date.</p>
    <table>
      <caption>Your tasks, the newest first</caption>
      <thead><tr><th>Name</th><th>State</th><th>Site</th><th>Action</th></tr></thead>
      <tbody id="tasks"></tbody>
    </table>
  </body>
</html>`;
}

export function taskRows(tasks, hasOlder) {
  return html`${tasks.map(
    (task) => html`<tr>
      <td>${task.job.name}</td>
      <td>${task.state} <small>${task.reason}</small></td>
      <td>${task.attempts.at(-1)?.site}</td>
      <td>${actionOn(task)}</td>
    </tr>`,
  )}${hasOlder && html`<tr><td colspan="4"><button id="older">Show older tasks</button></td></tr>`}`;
}

function actionOn({ id, state }) {
  if (state === "finished") return html`<a id="${id}" href="tasks/${id}/output" target="_blank">Output</a>`;
  return CANCELLABLE.has(state) && html`<button id="${id}" name="cancel">Cancel</button>`;
}
