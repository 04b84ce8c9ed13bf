// Follows a socket, and puts the pieces of HTML that it sends in their places.
import { morph } from "./morph.js";
import { announce } from "./notify.js";

const states = new Map();

export function follow(root) {
  const tail = root.querySelector("[data-tail]");
  let delay = 250;

  function connect() {
    const url = new URL(root.dataset.socket, location);
    url.protocol = url.protocol.replace("http", "ws");
    if (root.dataset.seq) url.searchParams.set("after", root.dataset.seq);
    const socket = new WebSocket(url);
    socket.onopen = () => {
      delay = 250;
      show(root, "live");
    };
    let parts = [];
    socket.onmessage = ({ data }) => {
      let message = JSON.parse(data);
      if ("part" in message) {
        // The server splits a message that is too long for the socket.
        parts.push(message.part);
        if (!message.last) return;
        message = JSON.parse(parts.join(""));
        parts = [];
      }
      following(tail, () => receive(root, message));
    };
    socket.onclose = async () => {
      if (states.get(root) !== "signed out") show(root, "reconnecting");
      if (await signedOut()) show(root, "signed out");
      setTimeout(connect, (delay = Math.min(delay * 2, 4000)));
    };
  }

  if (!location.hash) tail?.scrollIntoView({ block: "nearest" });
  connect();
}

// A refused socket does not say why. A page does, by sending us to the login.
async function signedOut() {
  const response = await fetch("/workspaces/new/", { method: "HEAD", redirect: "manual" }).catch(() => null);
  return response?.type === "opaqueredirect";
}

function receive(root, { seq, pieces = [], live, count, cards }) {
  for (const { html, append } of pieces) {
    const template = Object.assign(document.createElement("template"), { innerHTML: html });
    const fresh = template.content.firstElementChild;
    const old = document.getElementById(fresh.id);
    if (old) replace(old, fresh);
    else if (append) document.getElementById("stream").append(fresh);
  }
  if (seq) root.dataset.seq = seq;
  if (cards) announce(count, cards);
  for (const element of live ? root.querySelectorAll("[data-live]") : []) {
    const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
    element.textContent = element.dataset.live === live[0] ? live[1] : "";
    if (atEnd) element.scrollTop = element.scrollHeight;
  }
}

function replace(old, fresh) {
  const focused = document.activeElement.closest(".card, .run-row");
  const closing = old.matches(".card.pending") && !fresh.matches(".pending");
  const [height, theirs] = [old.offsetHeight, !old.querySelector("[data-sent]")];
  const typingIn = document.activeElement;
  const drafts = [...old.querySelectorAll("form:not([data-sent]) :is(textarea, input:not([type=hidden]))")]
    .filter((field) => (field.value !== field.defaultValue || field === typingIn) && field.type !== "checkbox")
    .map((field) => [field, field.closest(".card")]);
  morph(old, fresh);
  for (const [field, card] of drafts) {
    if (card && !field.isConnected) keepDraft(card, field.value, field === typingIn);
  }
  if (closing) holdStill(old, theirs && height);
  if (focused && document.activeElement === document.body) {
    const again = document.getElementById(focused.id);
    (again?.querySelector("[data-item]") ?? again)?.focus({ preventScroll: true });
  }
}

// When someone else decides a card, its fields go. What was being typed in them stays on show, and
// takes the rest of the sentence, which would otherwise act as shortcuts on the next card.
function keepDraft(card, text, stillTyping) {
  const textContent = `You had not sent this: ${text}`;
  const draft = Object.assign(document.createElement("p"), { className: "notice text draft", textContent });
  card.after(draft);
  if (!stillTyping) return;
  Object.assign(draft, { contentEditable: "true", role: "textbox", ariaLabel: "Unsent text" });
  draft.focus({ preventScroll: true });
  getSelection().collapse(draft.firstChild, textContent.length);
}

// A closed card is shorter, so the ones below it would move under the pointer.
function holdStill(card, height) {
  const list = card.parentElement;
  if (height && list.matches(".inbox:hover")) {
    card.style.minHeight = `${height}px`;
    list.addEventListener("pointerleave", () => (card.style.minHeight = ""), { once: true });
    return;
  }
  for (const choices of list.querySelectorAll(".card.pending .choices")) {
    choices.animate({ pointerEvents: ["none", "none"] }, 900);
  }
}

// Follows the tail until the reader scrolls up, or points at a card's buttons, which must not move.
function following(tail, change) {
  const bottom = tail && Math.min(tail.closest(".scroller").getBoundingClientRect().bottom, innerHeight);
  const top = tail?.getBoundingClientRect().top;
  const aiming = document.querySelector(".choices:hover:not(:has([data-sent]))");
  change();
  if (top > 0 && top < bottom + 40 && !aiming) tail.scrollIntoView({ block: "nearest" });
}

function show(root, state) {
  states.set(root, state);
  const worst = ["signed out", "reconnecting", "live"].find((each) => [...states.values()].includes(each));
  const indicator = document.getElementById("connection");
  indicator.textContent = indicator.dataset.state = worst;
}
