// The `html` tag escapes every value put into it, so what users and sites wrote stays text.
import { html } from "hono/html";

export const MAX_NAME_LENGTH = 100;

const CANCELLABLE = new Set(["held", "submitting", "queued", "running", "doubtful"]);

export function homePage({ owner, formKey, tasks }) {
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
    <form id="new-task" method="post" action="/tasks" autocomplete="off">
      <input type="hidden" name="formKey" value="${formKey}">
      <label>Name <input name="name" maxlength="${MAX_NAME_LENGTH}" required></label>
      <label>Lines to sort <textarea name="text" rows="6" required></textarea></label>
      <button>Submit</button>
    </form>
    <table>
      <caption>Your latest tasks</caption>
      <thead><tr><th>Name</th><th>State</th><th>Site</th><th>Action</th></tr></thead>
      <tbody id="tasks">${taskRows(tasks)}</tbody>
    </table>
  </body>
</html>`;
}

export function taskRows(tasks) {
  return html`${tasks.map(
    (task) => html`<tr>
      <td>${task.job.name}</td>
      <td>${task.state} <small>${task.reason}</small></td>
      <td>${task.attempts.at(-1)?.site}</td>
      <td>${actionOn(task)}</td>
    </tr>`,
  )}`;
}

function actionOn({ id, state }) {
  if (state === "finished") return html`<a id="${id}" href="/tasks/${id}/output">Output</a>`;
  if (!CANCELLABLE.has(state)) return "";
  return html`<form method="post" action="/tasks/${id}/cancel"><button id="${id}">Cancel</button></form>`;
}
