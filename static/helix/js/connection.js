// The word in the frame that says whether the page is up to date.

// The state of each socket, by the element that it keeps up to date.
const states = new Map();

export function showConnection(root, state) {
  const staysSignedOut = state === "reconnecting" && states.get(root) === "signed out";
  if (!staysSignedOut) states.set(root, state);
  const indicator = document.getElementById("connection");
  if (!indicator) return;
  indicator.dataset.state = overallState();
  const word = wordFor(indicator.dataset.state);
  if (indicator.textContent !== word) indicator.textContent = word;
}

function overallState() {
  const any = (state) => [...states.values()].includes(state);
  if (any("signed out")) return "signed out";
  // An element with this mark tells the reader why the page is not kept up to date.
  if (any("live") && document.querySelector("[data-not-live]")) return "not live";
  return ["reconnecting", "connecting"].find(any) ?? "live";
}

// On a page without a socket of its own, only the frame is kept up to date.
function wordFor(state) {
  if (state === "connecting") return "";
  return state === "live" && !document.querySelector("main [data-socket]") ? "connected" : state;
}

// The urgent alerts stick to the top, so whatever else sticks there needs their height.
export function watchAlerts(root) {
  const alerts = root.querySelector("#urgent-alerts");
  if (!alerts) return;
  const note = () => document.documentElement.style.setProperty("--alerts-height", `${alerts.offsetHeight}px`);
  new ResizeObserver(note).observe(alerts);
}
