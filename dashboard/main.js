import { element } from "./lib/dom.js";
import { followEvents } from "./lib/events.js";
import { showAccount, showConnection } from "./views/account.js";
import { showComparison } from "./views/compare.js";
import { signIn } from "./views/sign-in.js";
import { showSites } from "./views/sites.js";
import { showTaskDetails } from "./views/task-details.js";
import { showTaskList } from "./views/task-list.js";

await signIn();
for (const part of document.querySelectorAll("[data-signed-in]")) part.hidden = false;
element("tasks").focus({ preventScroll: true });

const account = showAccount();
const sites = showSites();
const list = showTaskList({ onChoose: (id) => details.open(id) });
const details = showTaskDetails({ onOpen: list.mark, onClose: list.returnFocus });
showComparison();

followEvents({
  onTaskNews() {
    list.refreshSoon();
    details.refreshSoon();
  },
  onConnection(isLive) {
    showConnection(isLive);
    // The stream does not replay what happened while it was closed.
    if (isLive) for (const view of [account, sites, list, details]) view.refreshSoon();
  },
});
