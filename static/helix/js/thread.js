// A conversation is one page: it fetches an earlier run's steps when they are unfolded, and it
// turns into the page of a follow-up without being left.
import { morph } from "./morph.js";
import { fetchFor } from "./parts.js";

export function improveThread() {
  document.addEventListener("toggle", fillOpenFolds, true); // this event does not bubble
}

// A fold is emptied again when its run changes, as at an undo.
export function fillOpenFolds() {
  document.querySelectorAll(".fold[open] > [data-steps-of]:not(:has(.unfolded))").forEach(async (place) => {
    const steps = await fetchFor(place, place.dataset.stepsOf, "steps");
    if (steps) place.replaceChildren(steps);
  });
}

// What is being typed stays. Returns whether the page is now another run's.
export async function turnInto(root, address) {
  if (address === location.pathname) return false;
  const response = await fetch(address, { redirect: "error" });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector(".run");
  if (!fresh) throw new Error(`Helix answered ${response.status}.`);
  morph(root, fresh);
  document.title = page.title;
  history.replaceState(null, "", address);
  return true;
}
