import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { programNames } from "../../src/cli/completion/outline.ts";
import { ROOT } from "../support/files.ts";

const FOR_DEVELOPERS = ["architecture.md", "performance.md"];
const PAGES = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md") && !FOR_DEVELOPERS.includes(name));

/** The code that each section of the user's manual shows. */
const SECTIONS = ["README.md", ...PAGES.map((name) => `docs/${name}`)]
  .flatMap((page) => readFileSync(join(ROOT, page), "utf8").split(/^(?=##+ )/m))
  .map((section) => (section.match(/^```.*?^```|`[^`]+`/gms) ?? []).join("\n"));
const ALL = SECTIONS.join("\n");

const wordsOf = (text) => new Set(text.match(/-{0,2}\w+(-\w+)*/g));
const WORDS = wordsOf(ALL);
const WORDS_BY_SECTION = SECTIONS.map(wordsOf);

/** ARC's own commands take its flags, which our manual does not repeat. */
const isOfArc = (command) => programNames().includes(`arc${command}`);
const areShown = (path) => path.split(".").every((name) => name === "*" || WORDS.has(name));
const areShownTogether = (names) => WORDS_BY_SECTION.some((words) => names.every((name) => words.has(name)));

const RULES = {
  command: (...words) => !words.at(-1).startsWith("-") || isOfArc(words[0]) || areShownTogether(words),
  type: areShown,
  setting: areShown,
  field: (path) => !path.includes(".alternatives.") && areShown(path.replace(/^\w+\./, "")),
  json: (...words) => areShown(words.at(-1)),
  // The service describes its routes itself.
  route: (_method, _path, _verb, field) => !field || (field !== "warnings" && areShown(field)),
};

/** Whether a line of `presentInterface` is promised to users. Kinds that have no rule are promised whole. */
export function isDocumented(line) {
  const [kind, ...words] = line.split(" ");
  return RULES[kind]?.(...words) ?? true;
}
