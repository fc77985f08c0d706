import { posix } from "node:path";
import { shellWord } from "../../io/text/shell.ts";
import { groupBy } from "../../model/collections.ts";
import type { Job } from "../../model/job.ts";
import type { Streams } from "../shell/program.ts";

// A-REX writes arguments and the names of streams into a shell script, the latter without quotes. The launcher
// therefore carries whatever must arrive as written.

/** Whether A-REX would misread the path of a program or of a stream. */
export function isOddPath(path = ""): boolean {
  return !/^[\w.+,=@%:/-]*$/.test(path);
}

/** Those that A-REX would misread, or lack the folder for. */
export function oddStreams({ stdin, stdout, stderr }: Job): Streams {
  const isOdd = (name?: string): boolean =>
    isOddPath(name) || (name !== undefined && name[0] !== "/" && posix.dirname(name) !== ".");
  return { ...(isOddPath(stdin) && { stdin }), ...(isOdd(stdout) && { stdout }), ...(isOdd(stderr) && { stderr }) };
}

/** The job's arguments as words of the launcher's script, and the script's own arguments, which the site may expand. */
export function argumentsOf({ arguments: all, literal, container, expanded = [] }: Job): {
  words: string[];
  passed: readonly string[];
} {
  if (!literal && container === undefined) return { words: ['"$@"'], passed: all };
  const spans = groupBy(container === undefined ? expanded : [], ({ argument }) => argument);
  const passed: string[] = [];
  const words = all.map((text, index) => {
    let [word, done] = ["", 0];
    for (const { start, end } of spans.get(index) ?? []) {
      word += `${shellWord(text.slice(done, start))}"\${${passed.push(text.slice(start, end))}}"`;
      done = end;
    }
    return word + shellWord(text.slice(done));
  });
  return { words, passed };
}
