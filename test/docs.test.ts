import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";
import { checkSettings } from "../src/broker/settings.ts";
import { COMMANDS } from "../src/cli/catalogue.ts";
import { ROOT } from "./support/files.ts";

const TOPICS = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CHANGELOG.md", ...TOPICS.map((name) => `docs/${name}`)];

const proseOf = (page) => readFileSync(resolve(ROOT, page), "utf8").replace(/^```.*?^```/gms, "");

/** As GitHub makes them. */
function anchorsOf(page) {
  const headings = [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\p{L}\d _-]/gu, "").replaceAll(" ", "-"));
}

function resolves(page, link) {
  const [file, anchor] = link.split("#");
  const path = file ? resolve(ROOT, dirname(page), file) : resolve(ROOT, page);
  return existsSync(path) && (anchor === undefined || anchorsOf(path).includes(anchor));
}

test("every link within the docs leads to a file and a heading that exist", () => {
  const broken = PAGES.flatMap((page) => {
    const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, link]) => link);
    return links.filter((link) => !resolves(page, link)).map((link) => `${page}: ${link}`);
  });
  assert.deepEqual(broken, []);
});

test("the README leads to every page", () => {
  const readme = proseOf("README.md");
  assert.deepEqual(
    TOPICS.filter((name) => !readme.includes(`(docs/${name}`)),
    [],
  );
});

test("every command and every table of the settings is listed on its page", () => {
  const [commands, settings] = ["docs/commands.md", "docs/settings.md"].map(proseOf);
  const names = COMMANDS.map(({ usage }) => usage.split(" ")[0]);
  assert.deepEqual(
    names.filter((name) => !new RegExp(`\`(arc|arcbroker )?${name}\``).test(commands)),
    [],
  );
  const tables = Object.keys(checkSettings({}));
  assert.deepEqual(
    tables.filter((name) => !new RegExp(`\\[${name}[\\].]`).test(settings)),
    [],
  );
});
