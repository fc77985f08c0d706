// The licences of bundled packages require that their notices travel with the bundle.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_FOLDER = /^(.*node_modules\/(@[^/]+\/)?[^/]+)\//;

/** The text of a notices file for the packages that these paths lie in. */
export function noticesFor(paths) {
  const folders = new Set(paths.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[1] ?? []));
  const notices = [...new Set([...folders].map(noticeOf))].sort();
  const list = notices.map((notice) => `  ${notice.slice(0, notice.indexOf("\n"))}\n`).join("");
  return [`The files in this folder include these packages, whose licences follow.\n\n${list}`, ...notices].join(
    `\n${"-".repeat(80)}\n`,
  );
}

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8").trim());
  if (texts.length === 0) texts.push(`By ${author.name ?? author}. The package includes no licence file.`);
  return `${name} ${version} (${license})\n\n${texts.join("\n\n")}\n`;
}
