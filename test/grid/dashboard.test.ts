import { test } from "node:test";
import { signIn } from "../support/dashboard.ts";
import { runCampaignFrom } from "../support/dashboard-contract.ts";
import { needsPrograms } from "../support/programs.ts";
import { startService } from "../support/service.ts";

test("a campaign is run from the dashboard at a real site", needsPrograms("chromium"), async (t) => {
  const service = await startService(t, {
    settings: { service: { sites: ["ce3.grid.test"] }, tracking: { interval: 2 } },
    environment: { X509_CERT_DIR: process.env.X509_CERT_DIR },
    users: ["ann"],
  });
  const { page, assertWellBehaved } = await signIn(t, service, service.users.ann, "?view=account");
  await page.getByLabel("A proxy file").setInputFiles(process.env.X509_USER_PROXY);
  await page.getByRole("button", { name: "Give it" }).click();
  await page.getByText("The service has your credential").waitFor();
  await runCampaignFrom(page);
  assertWellBehaved();
});
