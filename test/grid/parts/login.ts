import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { createIssuer } from "../../support/issuer.ts";

const [url, address, certificatePath, keyPath, tokenSeconds] = process.argv.slice(2);
const { provider } = createIssuer(url, { tokenSeconds: Number(tokenSeconds) });
const tls = { cert: readFileSync(certificatePath), key: readFileSync(keyPath) };
createServer(tls, provider.callback()).listen(443, address);
