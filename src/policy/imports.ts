// What a script may import, and how a shipped one is joined with the helpers that only shipped ones may.
import { readTextFile, unlessMissing } from "../io/disk/files.ts";
import { packagePath } from "../io/disk/package.ts";
import { BrokerError } from "../model/errors.ts";

export const MAX_SCRIPT_BYTES = 1024 * 1024;

const SHIPPED_MODULE = /["']arcbroker:((?:lib\/)?[\w-]{1,100})["']/g;
/** Outside a comment. Every helper but `lib/load` changes with the policies that use it. */
const PRIVATE_IMPORT = /^(?!\s*(?:\/\/|\/?\*)).*["'](arcbroker:lib\/(?!load["'])[\w-]+)["']/;

/** Shipped scripts write their imports, and name what they export, only in these forms. */
const IMPORT_STATEMENT = /^import [^;]+ from "([^"]+)";\n/gm;
const TYPE_CHECKING = /^(?:\/\/ @ts-check|\/\*\* @import .*)\n/gm;
const NAMED_EXPORT = /^export (?!default)/gm;

/** Sources by specifier. A name that is not a shipped script's is left for the sandbox to refuse, with its line. */
export async function importsOf(source: string): Promise<Record<string, string>> {
  const modules: Record<string, string> = {};
  const seen = new Set<string>();
  const unread = [source];
  for (const text of unread) {
    for (const [, name = ""] of text.matchAll(SHIPPED_MODULE)) {
      if (seen.has(name)) continue;
      seen.add(name);
      const imported = await unlessMissing(readTextFile(packagePath("policies", `${name}.js`), MAX_SCRIPT_BYTES));
      if (imported === undefined) continue;
      modules[`arcbroker:${name}`] = imported;
      unread.push(imported);
    }
  }
  return modules;
}

export function refusePrivateImports(source: string, file: string): void {
  for (const [index, line] of source.split("\n").entries()) {
    const [, helper] = PRIVATE_IMPORT.exec(line) ?? [];
    if (!helper) continue;
    throw new BrokerError("unsupported", `a script cannot import "${helper}"; the only public helper is lib/load`, {
      location: { file, line: index + 1 },
      suggestion:
        'import a whole policy, such as "arcbroker:earliest-finish", or write one out with its helpers by "arcbroker policy copy earliest-finish mine"',
    });
  }
}

/** The script with its private helpers written into it, each before the first that needs it. */
export function asOneScript({
  source,
  modules,
}: {
  source: string;
  modules: Readonly<Record<string, string>>;
}): string {
  const publicImports = new Set<string>();
  const helpers = new Map<string, string>();

  function withoutImports(text: string): string {
    return text.replace(TYPE_CHECKING, "").replace(IMPORT_STATEMENT, (statement, specifier: string) => {
      if (!PRIVATE_IMPORT.test(`"${specifier}"`)) publicImports.add(statement);
      else if (!helpers.has(specifier)) {
        const body = withoutImports(modules[specifier] ?? "").replace(NAMED_EXPORT, "");
        helpers.set(specifier, `// ---- ${specifier.replace("arcbroker:lib/", "")} ----\n${body}`);
      }
      return "";
    });
  }

  const policy = withoutImports(source);
  if (helpers.size === 0) return source;
  return [...publicImports, ...helpers.values(), `// ---- the policy ----\n${policy}`].join("\n");
}
