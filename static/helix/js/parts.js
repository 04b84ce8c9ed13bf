// Fetching a piece of the page that holds a viewer. runs/web/viewer/answers.py lists the pieces.

// A piece of the page, or nothing if it cannot be had. Its link is then still there to follow.
export async function fetchPart(address, part) {
  const url = new URL(address, location);
  url.searchParams.set("part", part);
  const response = await fetch(url, { redirect: "error" }).catch(() => null);
  if (!response?.ok) return null;
  return Object.assign(document.createElement("template"), { innerHTML: await response.text() }).content.firstElementChild;
}

// Like fetchPart, but an element asks for only one piece at a time. The second gets undefined.
export async function fetchFor(element, address, part) {
  if (element.ariaBusy) return undefined;
  element.ariaBusy = "true";
  const piece = await fetchPart(address, part);
  element.ariaBusy = null;
  return piece;
}
