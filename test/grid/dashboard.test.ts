import { describe, test } from "node:test";
import { act, buttonOf, signIn, submitFromPage } from "../support/dashboard.ts";
import { runCampaignFrom } from "../support/dashboard-contract.ts";
import { needsPrograms } from "../support/programs.ts";
import { startService } from "../support/service.ts";

/** The page of a service that has this site, once it has been given the user's proxy. */
async function openFor(t, site) {
  const service = await startService(t, {
    settings: { service: { sites: [site] }, tracking: { interval: 2 } },
    environment: { X509_CERT_DIR: process.env.X509_CERT_DIR },
    users: ["ann"],
  });
  const tab = await signIn(t, service, service.users.ann, "?view=account");
  await tab.page.getByLabel("A proxy file").setInputFiles(process.env.X509_USER_PROXY);
  await tab.page.getByRole("button", { name: "Give it" }).click();
  await tab.page.getByText("The service has your credential").waitFor();
  return tab;
}

describe("the dashboard at real sites", { ...needsPrograms("chromium"), concurrency: true }, () => {
  test("a campaign is run from it", async (t) => {
    const { page, assertWellBehaved } = await openFor(t, "ce3.grid.test");
    await runCampaignFrom(page);
    assertWellBehaved();
  });

  test("it says why a job that runs on HTCondor shows no output", async (t) => {
    const { page } = await openFor(t, "ce5.grid.test");
    const description = "&(executable=/bin/sleep)(arguments=600)(jobname=unseen)(stdout=out)";
    await submitFromPage(page, { name: "condor", description });
    await page.getByRole("link", { name: "unseen" }).click();
    await page.getByText("output cannot be seen until it ends").waitFor({ timeout: 400_000 });
    await act(page, buttonOf(page, "This task", "Cancel"), "Cancel unseen?");
    await page.getByText("Cancelled unseen.").waitFor();
  });
});
