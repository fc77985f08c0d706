import { useEffect, useRef } from "preact/hooks";
import { address } from "../lib/address.ts";
import { isSignedIn } from "../lib/service.ts";
import { Account } from "./account.tsx";
import { CampaignPage } from "./campaign/page.tsx";
import { Campaigns } from "./campaigns.tsx";
import { Compare } from "./compare.tsx";
import { Masthead } from "./masthead.tsx";
import { Notices, useHeartbeat } from "./notices.tsx";
import { SignIn } from "./sign-in.tsx";
import { Sites } from "./sites.tsx";
import { Submit } from "./submit/form.tsx";
import { TaskDrawer } from "./task/drawer.tsx";
import { TaskList } from "./tasks/list.tsx";

const VIEWS = new Map([
  ["tasks", { title: "All tasks", View: TaskList }],
  ["sites", { title: "Sites", View: Sites }],
  ["compare", { title: "Compare policies", View: Compare }],
  ["submit", { title: "New campaign", View: Submit }],
  ["account", { title: "Grid credential", View: Account }],
]);

export function App() {
  return isSignedIn.value ? <Dashboard /> : <SignIn />;
}

function Dashboard() {
  const { view = "", campaign, task } = address.value;
  const chosen = VIEWS.get(view);
  const title = chosen?.title ?? campaign ?? "Campaigns";
  const main = useRef<HTMLElement>(null);
  const notices = <Notices bulks={useHeartbeat()} />;
  useEffect(() => {
    document.title = `${title} · arcbroker`;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [title]);

  return (
    <>
      <Masthead />
      {/* A dialog hides all that is outside it from the keyboard and from screen readers. */}
      {!task && notices}
      <main ref={main} tabIndex={-1}>
        {chosen && <h1>{title}</h1>}
        {chosen && <chosen.View />}
        {!chosen && (campaign ? <CampaignPage key={campaign} name={campaign} /> : <Campaigns />)}
      </main>
      {task && (
        <TaskDrawer key={task} id={task}>
          {notices}
        </TaskDrawer>
      )}
    </>
  );
}
