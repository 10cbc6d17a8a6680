// Chooses the scroll position when a page opens, and keeps it when a list grows.
const main = document.querySelector("main");
const rowSelector = ".rows > li, #calls > .steps > li";

// On a narrow screen the session's summary is above the timeline, so its lists start collapsed.
if (matchMedia("(max-width: 56rem)").matches) {
  for (const list of main.querySelectorAll(".summary details")) list.open = false;
}

// The browser scrolls to the step of a search hit, but the match can be far below the step's start. A reload or a
// return to the page keeps the user's own position.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  const match = main.querySelector(".found [data-hit] mark") ?? main.querySelector(".found mark");
  const scrollToMatch = () => {
    const { top, bottom, right } = match.getBoundingClientRect();
    if (top < 0 || bottom > innerHeight * 0.8 || right > match.closest("li").getBoundingClientRect().right) match.scrollIntoView({ block: "center" });
  };
  if (match) addEventListener("load", scrollToMatch);
}

// Runs update, which adds rows. The first visible row stays where it is, and the first new row gets the focus.
export function keepPosition(update) {
  const rowsBefore = new Set(main.querySelectorAll(rowSelector));
  const anchor = [...rowsBefore].find((row) => row.getBoundingClientRect().bottom > 0);
  const top = anchor?.getBoundingClientRect().top;
  update();
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  const added = [...main.querySelectorAll(rowSelector)].find((row) => !rowsBefore.has(row));
  if (added && anchor?.compareDocumentPosition(added) === Node.DOCUMENT_POSITION_FOLLOWING) {
    (added.querySelector("[data-stop]") ?? added).focus({ preventScroll: true });
  }
}
