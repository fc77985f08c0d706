// A stand-in for real authentication: a secret link per user, which leaves the secret in a cookie.
import { randomUUID } from "node:crypto";
import { getCookie, setCookie } from "hono/cookie";

export function createSignIn(users) {
  const usersBySecret = new Map(users.map((user) => [randomUUID(), user]));
  return {
    links: [...usersBySecret].map(([secret, user]) => [user, `/?secret=${secret}`]),

    /** Sets `owner` for the routes, or refuses the request. */
    middleware(context, next) {
      const linked = context.req.query("secret");
      const owner = usersBySecret.get(linked ?? getCookie(context, "portal"));
      if (!owner) return context.text("Open the link that the portal printed for you.", 401);
      if (linked) {
        setCookie(context, "portal", linked, { httpOnly: true, sameSite: "Lax" });
        return context.redirect("/");
      }
      context.set("owner", owner);
      return next();
    },
  };
}
