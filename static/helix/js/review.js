// A review works with forms alone. This opens a note under its line, and keeps the choices at the
// foot of the page in step with the notes and the picked files.
import { morph } from "./morph.js";
import { fetchPart } from "./parts.js";
import { currentFile, leafOf, tick } from "./viewer.js";

const CHANGED = ".row:is(.added, .removed)";
let refreshing = Promise.resolve();

export function improveReview() {
  document.addEventListener("click", ({ target }) => {
    if (target.matches(".change .row > :is(.no, .sign)")) writeOn(target.parentElement);
    if (target.matches("[data-cancel]")) closeNote(target.closest(".writing"));
  });
  document.addEventListener("keydown", onArrow);
  document.addEventListener("sent", onSent);
  if (new URLSearchParams(location.search).has("newest")) followToTheNewReview();
}

export const REVIEW_KEYS = {
  n: () => goToChange(1),
  p: () => goToChange(-1),
  i: () => currentFile()?.querySelector(".card.pending [data-mark=taken]")?.click(),
  c: () => {
    const file = currentFile();
    if (!file) return;
    file.querySelector(".file").open = true;
    const row = document.activeElement.closest(".row") ?? file.querySelector(".added") ?? file.querySelector(CHANGED);
    if (row) return writeOn(row);
    file.querySelector(".add-note")?.setAttribute("open", "");
    file.querySelector(".add-note textarea")?.focus();
  },
};

function followToTheNewReview() {
  const follow = () => document.querySelector("[data-successor]") && location.reload();
  new MutationObserver(follow).observe(document.body, { childList: true, subtree: true });
}

// A line of the diff: a row, or a pair of rows when they are side by side.
function lineOf(row) {
  return row.closest(".diff > *");
}

function focusOn(line) {
  const row = line.matches(".pair") ? [...line.querySelectorAll(".row:not(.blank)")].at(-1) : line;
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function goToChange(direction) {
  const isChanged = (line) => line?.matches(CHANGED) || line?.querySelector(CHANGED);
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const here = lineOf(document.activeElement) ?? currentFile();
  const starts = [...document.querySelectorAll(".full .file[open] .diff > *")]
    .filter((line) => isChanged(line) && !isChanged(line.previousElementSibling))
    .filter((line) => !here || here.compareDocumentPosition(line) & side);
  const next = starts.at(direction > 0 ? 0 : -1);
  if (next) focusOn(next);
}

function onArrow(event) {
  const way = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!way || !event.target.matches(".diff .row")) return;
  let line = lineOf(event.target)[way];
  while (line?.matches(".fold, .note")) line = line[way];
  if (!line) return;
  event.preventDefault();
  focusOn(line);
}

// Notes count the lines of the new text. One on a removed line goes to the line in its place.
function numberFor(line) {
  const numberOf = (each) => each.querySelector(":scope:not(.pair) > .no + .no, :scope > :last-child > .no + .no")?.textContent;
  for (const way of ["nextElementSibling", "previousElementSibling"]) {
    for (let each = line; each && !each.matches(".fold"); each = each[way]) {
      if (numberOf(each)) return numberOf(each);
    }
  }
  return "1";
}

function writeOn(row) {
  const original = row.closest(".change").querySelector(".add-note form");
  if (!original || row.closest(".card.closed")) return;
  const line = lineOf(row);
  if (!line.nextElementSibling?.matches(".writing")) {
    const form = original.cloneNode(true);
    form.reset();
    form.elements.line.value = numberFor(line);
    form.elements.submission.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
    form.querySelector("button").after(Object.assign(document.createElement("button"), { type: "button", textContent: "Cancel" }));
    form.querySelector("[type=button]").dataset.cancel = "";
    // morph.js leaves a draft alone.
    const box = Object.assign(document.createElement("div"), { className: "note writing draft" });
    box.append(form);
    line.after(box);
  }
  line.nextElementSibling.querySelector("textarea").focus({ preventScroll: true });
  line.nextElementSibling.scrollIntoView({ block: "nearest" });
}

function closeNote(box) {
  const line = box.previousElementSibling;
  box.remove();
  if (line.matches(".row, .pair")) focusOn(line);
}

function onSent(event) {
  const form = event.target;
  const pick = form.querySelector("[data-mark=taken]");
  if (!pick && !form.matches("[data-note]")) return;
  event.preventDefault();
  delete form.dataset.sent;
  const file = form.closest(".change") ?? document.getElementById(`note-${form.dataset.note}`)?.closest(".change");
  if (pick) showAsTaken(file, pick, pick.value === "true");
  refreshing = refreshing.then(() => Promise.all([refreshChoices(), !pick && file && refreshFile(file, form)]));
}

function showAsTaken(file, button, taken) {
  tick(button, taken);
  for (const each of [file, leafOf(file)]) each?.classList.toggle("left-out", !taken);
}

async function refreshChoices() {
  const choices = document.querySelector(".choices[data-source]");
  const fresh = choices && (await fetchPart(choices.dataset.source, "choices"));
  if (fresh) morph(choices, fresh);
}

async function refreshFile(file, form) {
  const fresh = await fetchPart(file.dataset.source, "file");
  if (!fresh) return location.reload();
  const hadFocus = form.contains(document.activeElement) && file.contains(form);
  const box = form.closest(".writing");
  const line = box?.previousElementSibling;
  box?.remove();
  if (form.matches(".add-note form, .reword form")) {
    form.closest("details").open = false;
    form.reset();
    form.elements.submission?.replaceWith(fresh.querySelector(".add-note [name=submission]").cloneNode());
  }
  morph(file.querySelector(".file"), fresh.querySelector(".file"));
  if (!hadFocus) return;
  if (line?.matches(".row, .pair")) focusOn(line);
  else file.focus({ preventScroll: true });
}
