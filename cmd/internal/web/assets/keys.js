// Keyboard shortcuts for search, focus movement and page navigation.
const searchInput = document.querySelector("#search input");

function moveFocus(direction) {
  const targets = [...document.querySelectorAll("[data-stop]")].filter((target) => target.checkVisibility());
  const isInViewport = (target) => {
    const { top, bottom } = target.getBoundingClientRect();
    return bottom > 60 && top < innerHeight;
  };
  const current = document.activeElement.closest("[data-stop]");
  const next = current ? targets[targets.indexOf(current) + direction] : direction > 0 ? targets.find(isInViewport) : targets.findLast(isInViewport);
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "/") {
    searchInput.focus();
    searchInput.select();
  } else if (event.key === "j" || event.key === "k") {
    moveFocus(event.key === "j" ? 1 : -1);
  } else if (event.key === "[" || event.key === "]") {
    document.querySelector(event.key === "[" ? "a[rel=prev]" : "a[rel=next]")?.click();
  } else if (/^[1-5]$/.test(event.key)) {
    document.querySelectorAll("#tabs a")[event.key - 1].click();
  } else {
    return;
  }
  event.preventDefault();
});
