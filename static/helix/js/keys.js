// The keyboard path from the inbox to a decision. templates/frame/keys.html lists the keys.

// A key that was meant for the card before must not land on one that nobody has read.
const SETTLING_MS = 900;
let pickedAt = 0;
let going = false;

export function listenForKeys() {
  document.addEventListener("focusin", ({ target, relatedTarget }) => {
    if (target.closest(".card") !== relatedTarget?.closest(".card")) pickedAt = performance.now();
  });
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (target.matches("input:not([type=checkbox]), textarea, select")) return whileTyping(event);
    if (event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !"jk".includes(key))) return;
    const link = going && document.querySelector(`[data-go="${CSS.escape(key)}"]`);
    const action = going ? () => link?.click() : ACTIONS[key];
    going = false;
    if (!action) return;
    event.preventDefault();
    action();
  });
}

const ACTIONS = {
  g: () => (going = true),
  j: () => move(1),
  k: () => move(-1),
  a: () => (picked() ? press("a") : pick(document.querySelector(".card.pending"))),
  e: () => press("e"),
  d: () => press("d"),
  o: () => document.activeElement.closest(".card")?.querySelector("[data-open]")?.click(),
  "/": () => document.querySelector("[data-slash]")?.focus(),
  "?": () => document.getElementById("keys")?.togglePopover(),
};

function whileTyping(event) {
  const { key, target, isComposing } = event;
  if (key === "Escape") return target.closest(".card") ? target.closest(".card").focus() : target.blur();
  const sends = event.ctrlKey || event.metaKey || (!event.shiftKey && target.matches(".composer textarea"));
  if (key !== "Enter" || isComposing || !sends) return;
  event.preventDefault();
  target.form?.querySelector("button")?.click();
}

function picked() {
  return document.activeElement.closest(".card.pending");
}

function pick(item) {
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: "nearest" });
}

function move(direction) {
  const here = document.activeElement.closest(".card, [data-item]");
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const items = [...document.querySelectorAll(".card.pending, [data-item]")];
  const ahead = items.filter((item) => !here || here.compareDocumentPosition(item) & side);
  pick(ahead.at(direction > 0 ? 0 : -1));
}

function press(key) {
  const card = picked();
  const control = card?.querySelector(`[data-key="${key}"]`);
  if (!control || performance.now() - pickedAt < SETTLING_MS) return;
  if (control.matches("button")) return control.click();
  if (!control.matches("summary")) return control.focus();
  control.parentElement.open = true;
  control.parentElement.querySelector("textarea, input:not([type=hidden]), button").focus();
}
