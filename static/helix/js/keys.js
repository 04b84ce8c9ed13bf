// The keyboard path from the inbox to a decision. templates/frame/keys.html lists the keys.
//
// People type in the belief that a field has the focus, and end with Enter or Ctrl+Enter. No such
// text may approve a card or submit an edit. So the shortcuts only move the focus and open forms,
// Ctrl+Enter only sends a comment, an answer or a message, and consent has its own key: Alt+Enter.
// A form marked data-harmless decides nothing, so these rules leave it alone.
import { REVIEW_KEYS } from "./review.js";
import { VIEWER_KEYS } from "./viewer.js";

const FIELDS = "input:not([type=checkbox]), textarea, select, [contenteditable]";
// Whether the last key was "g", so that the next key names a page.
let afterG = false;
// Whether a sentence is being typed outside any field. Its letters are not meant as shortcuts.
let typingOutsideField = false;
// How the focus last moved by a key: "tab" or "shortcut". It is empty after any other text.
let movedBy = "";

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (["Escape", "Tab"].includes(event.key)) typingOutsideField = false;
    if (event.key === "Tab") movedBy = "tab";
    else if (event.key === "Enter") onEnter(event);
    else if (event.target.matches(FIELDS)) leaveOnEscape(event);
    else if (!(event.ctrlKey || event.metaKey || event.altKey)) onPlainKey(event);
  });
  document.addEventListener("pointerdown", () => (typingOutsideField = false));
}

const ACTIONS = {
  ...(document.querySelector(".viewer.full") ? { ...VIEWER_KEYS, ...REVIEW_KEYS } : {}),
  ...(document.querySelector(".choices [data-key=b]") ? { b: () => reach("b") } : {}),
  g: () => (afterG = true),
  j: () => move(1),
  k: () => move(-1),
  a: () => (picked() ? reach("a") : pick(document.querySelector(".card.pending:not(.for-others)"))),
  e: () => reach("e"),
  d: () => reach("d"),
  o: () => document.activeElement.closest(".card")?.querySelector("[data-open]")?.click(),
  "/": () => document.querySelector("[data-slash]")?.focus(),
  "?": () => document.getElementById("keys")?.togglePopover(),
};

function onEnter(event) {
  const { target, repeat } = event;
  const withControl = event.ctrlKey || event.metaKey;
  const button = buttonToPress(event);
  if (button) {
    event.preventDefault();
    if (!repeat) button.click();
    return;
  }
  if (target.closest("[data-harmless]")) return;
  // The browser itself would submit the form of an input, and press a button that has the focus.
  const unintended = repeat || withControl || movedBy === "shortcut";
  if (target.matches(".card :is(input, select)") || (target.matches(".card button") && unintended)) {
    event.preventDefault();
  }
}

// The button that this press of Enter stands for, if there is one.
function buttonToPress({ target, altKey, ctrlKey, metaKey, shiftKey }) {
  const firstOfForm = target.form?.querySelector("button");
  const withControl = ctrlKey || metaKey;
  if (altKey && !withControl && target.closest(".card")) {
    return target.matches("button") ? target : firstOfForm;
  }
  if (target.matches(".composer textarea") && !shiftKey) return firstOfForm;
  const takesText = target.matches(target.closest(".card") ? "textarea:is([name=comment], [data-harmless] *)" : FIELDS);
  return withControl && takesText ? firstOfForm : null;
}

function leaveOnEscape({ key, target }) {
  if (key !== "Escape") return;
  const holder = target.closest(".full .change, .card");
  if (holder) holder.focus();
  else target.blur();
}

function onPlainKey(event) {
  const { key, target } = event;
  const isText = [...key].length === 1 || key === "Dead";
  const pressesButton = key === " " && movedBy === "tab";
  if (target.matches(".card button:not([data-harmless] *)") && (isText || key === "Escape") && !pressesButton) {
    // The rest of what is being typed must not find a button under it.
    event.preventDefault();
    target.closest(".card").focus({ preventScroll: true });
  }
  if (!isText || (event.repeat && !"jk".includes(key))) return;
  const action = shortcutFor(key);
  afterG = false;
  movedBy = action ? "shortcut" : "";
  if (!action) {
    if (key !== " ") typingOutsideField = true; // a space scrolls the page, or presses a button
    return;
  }
  event.preventDefault();
  action();
}

function shortcutFor(key) {
  if (typingOutsideField && key !== "?") return undefined;
  if (!afterG) return ACTIONS[key];
  const link = document.querySelector(`[data-go="${CSS.escape(key)}"]`);
  return link ? () => link.click() : undefined;
}

function picked() {
  return document.activeElement.closest(".card.pending");
}

function pick(item) {
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: item.matches(".change") ? "start" : "nearest" });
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
  (onlyOpens ? control : panel.querySelector("textarea, select, input:not([type=hidden]), button") ?? control).focus();
}
