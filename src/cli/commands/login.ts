import { logIn, publishToken, refreshLogin, tokenFileOf } from "../../credentials/login/login.ts";
import { openCredentials } from "../../credentials/lookup.ts";
import { readSecret } from "../../credentials/secrets.ts";
import { claimsOf } from "../../credentials/token.ts";
import { formatDuration } from "../../model/format.ts";
import { systemClock } from "../../model/time.ts";
import { defineCommand } from "../command.ts";
import { configure } from "../command-env.ts";
import { repeatable, value } from "../flags/kinds.ts";
import { print, printAside, printJson } from "../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("issuer", { type: "string", describe: "Your VO's OpenID provider; without it, refresh the token" })
      .options({
        scope: { ...repeatable(undefined, "What the tokens may do (default: compute and storage)"), implies: "issuer" },
        "client-id": {
          ...value(undefined, "A client that the issuer knows (default: register one)"),
          implies: "issuer",
        },
        "client-secret-file": { ...value(undefined, "A file with that client's secret"), implies: "client-id" },
      })
      .example("$0 login https://iam.example.org", "Log in with a browser, on any device")
      .example("$0 login", "Show the login, and leave a fresh token for other tools"),

  async run(args, { signal }) {
    const { configuration, warn } = await configure(args);
    const context = { ...configuration, warn };
    const { issuer, clientId, clientSecretFile } = args;
    const secret = clientSecretFile && (await readSecret(clientSecretFile, "a client's secret")).toString().trim();
    const request = {
      client: clientId ? { id: clientId, secret } : undefined,
      scopes: args.scope?.flatMap((scopes) => scopes.split(/\s+/)),
      ask: ({ url, code }: { url: string; code: string }) => printAside(`Open ${url}`, `and confirm the code ${code}`),
      signal,
    };
    const login = await (issuer ? logIn({ issuer, ...request }, context) : refreshLogin(context, "delegation"));
    if (!issuer) await publishToken(login, context);

    if (!login.refreshToken) {
      warn({
        code: "login-not-lasting",
        message: "the issuer gave no refresh token, so the login ends with this token",
      });
    }
    const { tokenOrigin } = await openCredentials({ ...context, authentication: "token" });
    if (tokenOrigin !== "login") {
      const message = "BEARER_TOKEN, BEARER_TOKEN_FILE or tokenCommand names another token, which commands will use";
      warn({ code: "login-overridden", message });
    }
    const { subject, vos, scopes } = claimsOf(login.access.token);
    const { expiresAt } = login.access;
    const tokenFile = tokenFileOf(login, context);
    if (args.json) printJson({ issuer: login.issuer, subject, vos, scopes, expiresAt, tokenFile });
    else {
      print(
        `Logged in at ${login.issuer}${subject ? ` as ${subject}` : ""}`,
        ...(scopes.length > 0 ? [`Scopes: ${scopes.join(" ")}`] : []),
        `The token is in ${tokenFile}, and has ${formatDuration(expiresAt - systemClock())} left`,
      );
    }
    return 0;
  },
});
