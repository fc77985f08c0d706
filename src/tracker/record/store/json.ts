/** `JSON.parse`, except that one damaged row gives `undefined` and leaves the others usable. */
export function parseUnlessDamaged(body: unknown): ReturnType<typeof JSON.parse> {
  try {
    return JSON.parse(String(body));
  } catch {
    return undefined;
  }
}
