import { readdir, readFile } from "node:fs/promises";
import { join, relative } from "node:path";
import type { Env, Hono } from "hono";
import { getMimeType } from "hono/utils/mime";
import { packagePath } from "../../io/disk/package.ts";

const HEADERS = {
  "cache-control": "no-cache",
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

/** Each file is read at the start and gets a route of its own, so no request ever names a path on the disk. */
export async function mountDashboard<Bindings extends Env>(app: Hono<Bindings>): Promise<void> {
  const root = packagePath("dist", "dashboard");
  for (const entry of await readdir(root, { recursive: true, withFileTypes: true })) {
    const type = entry.isFile() && getMimeType(entry.name);
    if (!type) continue;
    const file = join(entry.parentPath, entry.name);
    const content = await readFile(file);
    const path = `/${relative(root, file)}`;
    const respond = (): Response => new Response(content, { headers: { ...HEADERS, "content-type": type } });
    app.get(path === "/index.html" ? "/" : path, respond);
  }
}
