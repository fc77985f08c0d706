/**
 * Splits `a,b:x=1,y=2,./mine.js` into policies. After a policy with arguments, a part of the form `NAME=VALUE` is one
 * more argument. A comma within a value is written `\,`.
 */
export function splitPolicyList(list: string): string[] {
  const specs: string[] = [];
  for (const written of list.split(/(?<!\\),/)) {
    const part = written.replaceAll("\\,", ",").trim();
    const isArgument = /^\w+\s*=/.test(part) && specs.at(-1)?.includes(":");
    if (isArgument) specs.push(`${specs.pop()},${part}`);
    else if (part) specs.push(part);
  }
  return specs;
}
