import { Agent } from "undici";
import { findCredentials } from "../../src/credentials/lookup.ts";
import { findTrust, readAuthorities } from "../../src/credentials/trust.ts";
import { writeAdl } from "../../src/describe/adl/write.ts";
import { chunksOf } from "../../src/model/collections.ts";
import { MAX_JOBS_PER_CREATE } from "../../src/sites/site.ts";

/** The floor: one request per hundred jobs and one per upload, with no discovery, ranking or bookkeeping. */
export async function submitBare(jobsByHost, upload) {
  const environment = process.env;
  const { proxy } = await findCredentials({ environment });
  const ca = readAuthorities(findTrust({ environment }).directory).map(({ pem }) => pem);
  const agent = new Agent({ connections: 6, connect: { ca, cert: proxy, key: proxy } });
  const send = async (host, method, path, body) => {
    const headers = { accept: "application/json", "content-type": "application/json" };
    const reply = await agent.request({
      origin: `https://${host}`,
      path: `/arex/rest/1.0/${path}`,
      method,
      headers,
      body,
    });
    if (reply.statusCode >= 300) throw new Error(`${host} answered ${reply.statusCode} to ${method} ${path}`);
    return reply.body.text();
  };

  const created = await Promise.all(
    [...jobsByHost].map(async ([host, jobs]) => {
      const ids = [];
      for (const batch of chunksOf(jobs, MAX_JOBS_PER_CREATE)) {
        const entries = [JSON.parse(await send(host, "POST", "jobs?action=new", writeAdl(batch))).job].flat();
        await Promise.all(
          entries.map(({ id }) => send(host, "PUT", `jobs/${id}/session/${upload.name}`, upload.content)),
        );
        ids.push(...entries.map(({ id }) => id));
      }
      return { host, ids };
    }),
  );
  await agent.close();
  return created.flatMap(({ host, ids }) => ids.map((id) => `https://${host}:443/arex/rest/1.0/jobs/${id}`));
}
