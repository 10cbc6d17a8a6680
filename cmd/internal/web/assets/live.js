// Reloads the page content when the log changes, and submits forms without navigation.
import { patchNode } from "./patch.js";
import { keepPosition } from "./position.js";

const main = document.querySelector("main");
const notice = document.querySelector("#notice");
const offlineMessage = "Not connected. Is hookwake ui still running?";
const expiredMessage = "hookwake ui was restarted. Open the new link that it printed.";
let latestVersion = main.dataset.version;
let renderedVersion = latestVersion;
let updating = Promise.resolve();
let noticeTimer;

function showNotice(text, autoHide) {
  if (notice.textContent === expiredMessage) return;
  notice.textContent = text;
  clearTimeout(noticeTimer);
  if (autoHide) noticeTimer = setTimeout(showNotice, 4000, "");
}

async function fetchPage(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(offlineMessage)));
  if (response.status === 401) throw new Error(expiredMessage);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error((page.querySelector("#error") ?? page.body).textContent);
  return page;
}

// Reports whether the end of the timeline is in the viewport. Only then does an update scroll the page.
function isAtTimelineEnd() {
  const end = main.querySelector("[data-end] #end")?.getBoundingClientRect().top;
  return end > 0 && end < innerHeight + 40;
}

function scrollToEnd() {
  document.querySelector("#end").scrollIntoView({ block: "nearest" });
}

async function updatePage() {
  const { here, end } = main.querySelector("[data-here]")?.dataset ?? {};
  const tail = end && isAtTimelineEnd() && main.querySelector("[data-running]");
  const url = new URL(tail ? end : (here ?? location), location);
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (name === "found" || name === "q") url.searchParams.set(name, value);
  }
  const page = await fetchPage(url);
  const follow = tail && isAtTimelineEnd();
  const focused = main.contains(document.activeElement) && document.activeElement.closest("[data-stop]");
  const focusIndex = [...main.querySelectorAll("[data-stop]")].indexOf(focused);
  document.title = page.title;
  patchNode(document.querySelector("#tabs"), page.querySelector("#tabs"));
  patchNode(main, page.querySelector("main"));
  if (focused && document.activeElement === document.body) {
    // Restore focus to the same element if it moved to another section, or to the next row if it was
    // removed.
    const same = focused.matches("a, li") && document.getElementById(focused.id);
    const focusTarget = (focused.isConnected && focused) || (focused.matches("a") && same) || main.querySelectorAll("[data-stop]")[focusIndex];
    (focusTarget || same || main).focus({ preventScroll: true });
  }
  if (follow) scrollToEnd();
}

// Updates are serialized. All changes that arrive during an update are coalesced into one more update.
function scheduleUpdate(force) {
  updating = updating.then(async () => {
    // A hidden Now page still counts waiting sessions in its title.
    const visible = !document.hidden || main.dataset.tab === "now";
    if (!force && (!renderedVersion || latestVersion === renderedVersion || !visible)) return;
    renderedVersion = latestVersion;
    await updatePage().catch((error) => showNotice(error.message, true));
  });
  return updating;
}

function handleChange({ version, expired }) {
  if (expired) return showNotice(expiredMessage);
  if (!version) return showNotice(offlineMessage);
  if (notice.textContent === offlineMessage) showNotice("");
  latestVersion = version;
  scheduleUpdate();
}

// A browser opens at most six connections per server, so one tab holds the event stream and broadcasts to the others.
// The name has this run's base path, since a tab of an earlier run on the same port would hold the lock forever.
const streamName = new URL("changes", location).pathname;
const tabs = new BroadcastChannel(streamName);
let lastChange;
tabs.onmessage = ({ data }) => {
  if (data !== "hello") handleChange(data);
  else if (lastChange) tabs.postMessage(lastChange);
};
tabs.postMessage("hello");
navigator.locks.request(streamName, () => new Promise((release) => {
  const changes = new EventSource("changes");
  changes.onmessage = changes.onerror = async ({ data: version }) => {
    // An error event has no status, and also fires when a navigation aborts the stream.
    const response = changes.readyState === EventSource.CLOSED && (await fetch("changes", { method: "HEAD" }).catch(() => null));
    lastChange = { version, expired: response?.status === 401 };
    tabs.postMessage(lastChange);
    handleChange(lastChange);
  };
  addEventListener("pagehide", () => {
    changes.close();
    release();
  });
}));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
document.addEventListener("visibilitychange", () => scheduleUpdate());

// The first click of a double click can remove its row, so the second would submit the row that moves into its position.
main.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

main.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const body = new URLSearchParams(new FormData(form, button));
    await fetchPage(button.getAttribute("formaction") ?? form.getAttribute("action"), { method: "POST", body });
    showNotice(button.dataset.done, true);
  } catch (error) {
    showNotice(error.message, true);
  }
  await scheduleUpdate(true);
  form.ariaBusy = null;
});

// A link that raises the limit of a list extends the list in place.
main.addEventListener("click", (event) => {
  const link = event.target.closest('.pager a[href*="limit="]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const url = link.href;
  updating = updating.then(async () => {
    const page = await fetchPage(url);
    keepPosition(() => patchNode(main, page.querySelector("main")));
    history.replaceState(null, "", url);
  }).catch((error) => showNotice(error.message, true));
});

if (main.querySelector("[data-end][data-running]") && !location.hash && !/[?&](turn|from|found)=/.test(location.search)) scrollToEnd();
