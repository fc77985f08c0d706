// A stand-in for real authentication: a secret link per user, which leaves the secret in a cookie.
import { createHmac, randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { getCookie, setCookie } from "hono/cookie";

/** Each user's pages and cookie have a path of their own, so two users' tabs can share a browser. */
const homeOf = (user) => `/users/${encodeURIComponent(user)}/`;

export async function createSignIn(users, keyFile) {
  // The key is kept, so that links and open tabs outlast a restart.
  await writeFile(keyFile, randomUUID(), { flag: "wx", mode: 0o600 }).catch((error) => {
    if (error.code !== "EEXIST") throw error;
  });
  const key = await readFile(keyFile);
  const usersBySecret = new Map(users.map((user) => [createHmac("sha256", key).update(user).digest("hex"), user]));
  return {
    links: [...usersBySecret].map(([secret, user]) => [user, `${homeOf(user)}?secret=${secret}`]),

    /** Sets `owner` for the routes, or refuses the request. */
    middleware(context, next) {
      const linked = context.req.query("secret");
      const owner = usersBySecret.get(linked ?? getCookie(context, "portal"));
      if (owner !== context.req.param("user"))
        return context.text("Open the link that the portal printed for you.", 401);
      if (linked) {
        setCookie(context, "portal", linked, { path: homeOf(owner), httpOnly: true, sameSite: "Lax" });
        return context.redirect(homeOf(owner));
      }
      context.set("owner", owner);
      return next();
    },
  };
}
