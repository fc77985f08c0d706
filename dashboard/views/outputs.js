import { request, requestJson, taskPath } from "../lib/api.js";
import { element, onClick, render, tag } from "../lib/dom.js";
import { formatBytes, formatNumber, sentence } from "../lib/format.js";
import { muted } from "./parts.js";

const MOST_FILES = 200;
const PREVIEW_CHARACTERS = 65_536;

/** Listing files is a request to the task's site, so it is made only when the task's state or place changes. */
export function showOutputs() {
  const container = element("outputs");
  /** The task that is followed, and what has been fetched of it. */
  let current;

  /** Adds what `fetchMore(id)` gives to the view, unless that has turned to something else meanwhile. */
  async function extend(fetchMore) {
    const view = current;
    const more = await fetchMore(view.id).catch((error) => ({ problem: sentence(error) }));
    Object.assign(view, { problem: undefined }, more);
    if (view === current) render(container, outputs(view));
  }

  const listFiles = () => extend((id) => requestJson(taskPath(id, "files")));
  onClick(container, "list", listFiles);
  onClick(container, "log", () => extend((id) => preview("The site's log", taskPath(id, "log"))));
  onClick(container, "view", (path) => extend((id) => preview(path, taskPath(id, "file"), { path })));
  onClick(container, "save", (path) => extend((id) => save(id, path)));

  return {
    follow(task) {
      if (!task?.uri) {
        current = undefined;
        render(container);
      } else if (task.uri !== current?.uri || task.state !== current.state) {
        current = { id: task.id, uri: task.uri, state: task.state };
        listFiles();
      }
    },
  };
}

/** Reads no more of the file than it shows. */
async function preview(title, route, query) {
  const reader = (await request(route, { query })).body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    text += chunk.value;
    if (text.length > PREVIEW_CHARACTERS) await reader.cancel();
  }
  return { shown: { title, text: text.slice(0, PREVIEW_CHARACTERS), isCut: text.length > PREVIEW_CHARACTERS } };
}

/** A plain link could not carry the token. */
async function save(id, path) {
  const href = URL.createObjectURL(await (await request(taskPath(id, "file"), { query: { path } })).blob());
  tag("a", { href, download: path.split("/").at(-1) }).click();
  URL.revokeObjectURL(href);
}

function outputs({ files, shown, problem }) {
  const actions = tag("span", {}, link("Refresh", { "data-list": true }), link("Site's log", { "data-log": true }));
  return [
    tag("div", { class: "spread" }, tag("h3", {}, "Outputs"), actions),
    tag("p", { class: "problem", role: "alert" }, problem),
    files && fileList(files),
    shown && tag("figure", {}, caption(shown), tag("pre", { tabindex: 0 }, shown.text)),
  ];
}

function fileList(files) {
  if (files.length === 0) return tag("p", { class: "muted" }, "The site lists no files.");
  const unlisted = files.length - MOST_FILES;
  return [
    tag("ul", { class: "files" }, files.slice(0, MOST_FILES).map(fileItem)),
    unlisted > 0 && tag("p", { class: "muted" }, `${formatNumber(unlisted)} more; arcget fetches them all.`),
  ];
}

function fileItem({ path, sizeBytes }) {
  const view = link("View", { "data-view": path, "aria-label": `View ${path}` });
  const download = link("Download", { "data-save": path, "aria-label": `Download ${path}` });
  const name = tag("span", {}, tag("code", {}, path), sizeBytes !== undefined && muted(` ${formatBytes(sizeBytes)}`));
  return tag("li", { class: "spread", "data-key": path }, name, tag("span", {}, view, download));
}

function caption({ title, isCut }) {
  return tag(
    "figcaption",
    { class: "muted" },
    title,
    isCut && ` (the first ${formatNumber(PREVIEW_CHARACTERS)} characters)`,
  );
}

function link(text, attributes) {
  return tag("button", { type: "button", class: "link", ...attributes }, text);
}
