// The keyboard path from the inbox to a decision. templates/frame/keys.html lists the keys.
//
// People type in the belief that a field has the focus, so no text may decide a card: no letter,
// no space and no Enter. The shortcuts only move the focus and open forms. Ctrl+Enter decides.

const FIELDS = "input:not([type=checkbox]), textarea, select, [contenteditable]";
let going = false;
// How the focus last moved by a key: "tab" or "shortcut". It is empty after any other text.
let movedBy = "";

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Tab") movedBy = "tab";
    else if (event.key === "Enter") onEnter(event);
    else if (event.target.matches(FIELDS)) leaveOnEscape(event);
    else if (!(event.ctrlKey || event.metaKey || event.altKey)) onPlainKey(event);
  });
}

const ACTIONS = {
  g: () => (going = true),
  j: () => move(1),
  k: () => move(-1),
  a: () => (picked() ? reach("a") : pick(document.querySelector(".card.pending"))),
  e: () => reach("e"),
  d: () => reach("d"),
  o: () => document.activeElement.closest(".card")?.querySelector("[data-open]")?.click(),
  "/": () => document.querySelector("[data-slash]")?.focus(),
  "?": () => document.getElementById("keys")?.togglePopover(),
};

function onEnter(event) {
  const { target, repeat } = event;
  const onCardButton = target.matches(".card button");
  if (event.ctrlKey || event.metaKey || (!event.shiftKey && target.matches(".composer textarea"))) {
    const button = onCardButton ? target : target.matches(FIELDS) && target.form?.querySelector("button");
    if (!button) return;
    event.preventDefault();
    if (!repeat) button.click();
  } else if (target.matches(".card :is(input, select)") || (onCardButton && (repeat || movedBy === "shortcut"))) {
    event.preventDefault();
  }
}

function leaveOnEscape({ key, target }) {
  if (key !== "Escape") return;
  if (target.closest(".card")) target.closest(".card").focus();
  else target.blur();
}

function onPlainKey(event) {
  const { key, target } = event;
  const isText = [...key].length === 1 || key === "Dead";
  const pressesButton = key === " " && movedBy === "tab";
  if (target.matches(".card button") && (isText || key === "Escape") && !pressesButton) {
    // The rest of what is being typed must not find a button under it.
    event.preventDefault();
    target.closest(".card").focus({ preventScroll: true });
  }
  if (!isText || (event.repeat && !"jk".includes(key))) return;
  const link = going && document.querySelector(`[data-go="${CSS.escape(key)}"]`);
  const action = going ? () => link?.click() : ACTIONS[key];
  going = false;
  movedBy = action ? "shortcut" : "";
  if (!action) return;
  event.preventDefault();
  action();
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

// Gives the focus to the picked card's control for this key, or opens the form behind that control.
function reach(key) {
  const control = picked()?.querySelector(`[data-key="${key}"]`);
  if (!control?.matches("summary")) return control?.focus();
  const panel = control.parentElement;
  const onlyOpens = panel.matches(".confirm:not([open])"); // a destructive card takes one more step
  panel.open = true;
  (onlyOpens ? control : panel.querySelector("textarea, select, input:not([type=hidden]), button")).focus();
}
