// Follows a socket, and puts the fragments of HTML that it sends in their places.
import { showConnection, watchAlerts } from "./connection.js";
import { morph } from "./morph.js";
import { announce } from "./notify.js";
import { fillOpenFolds, turnInto } from "./thread.js";

// The text that a model or a command has written so far: [whose it is, the text].
let liveText = ["", ""];

export function follow(root) {
  const tail = root.querySelector("[data-tail]");
  let delay = 250;
  let socket;
  let retry;
  let moves = Promise.resolve();

  // The message box and the socket may both name the follow-up, so they take turns.
  function moveOn(address, onFailure) {
    const wasAtTail = isInView(tail);
    const move = async () => {
      if (!(await turnInto(root, address))) return;
      if (wasAtTail || root.querySelector(".composer:focus-within")) tail.scrollIntoView({ block: "nearest" });
      socket.onclose = socket.onmessage = null;
      socket.close();
      connect();
    };
    moves = moves.then(move).catch(onFailure);
  }

  function connect() {
    clearTimeout(retry);
    socket = new WebSocket(addressFor(root));
    const keepUpWith = versionFollower(root, () => socket.close());
    socket.onopen = () => {
      delay = 250;
      showConnection(root, "live");
    };
    socket.onmessage = joiningParts((message) => {
      if (message.next) moveOn(message.next, () => socket.close());
      if (message.version) keepUpWith(message.version);
      following(tail, () => receive(root, message));
      showConnection(root, "live");
    });
    socket.onclose = async ({ target }) => {
      showConnection(root, "reconnecting");
      if (await signedOut()) showConnection(root, "signed out");
      if (target === socket) retry = setTimeout(connect, (delay = Math.min(delay * 2, 4000)));
    };
  }

  root.addEventListener("sent", (event) => {
    const address = event.detail.location;
    if (!address || !root.matches(".run") || !event.target.matches(".composer")) return;
    event.preventDefault();
    moveOn(address, () => location.assign(address));
  });
  if (!location.hash) tail?.scrollIntoView({ block: "nearest" });
  showConnection(root, "connecting");
  watchAlerts(root);
  connect();
}

// The address tells the server what the page already has.
function addressFor(root) {
  const url = new URL(root.dataset.socket, location);
  url.protocol = url.protocol.replace("http", "ws");
  if (root.dataset.seq) url.searchParams.set("after", root.dataset.seq);
  if ("namesCards" in root.dataset) {
    const lastClosed = [...root.querySelectorAll(".card.closed")].slice(-50);
    const cards = [...root.querySelectorAll(".card.pending"), ...lastClosed];
    url.searchParams.set("cards", cards.map((card) => card.id.replace("card-", "")).join(","));
  }
  return url;
}

// The server splits a message that is too long for the socket.
function joiningParts(handle) {
  let parts = [];
  return ({ data }) => {
    const message = JSON.parse(data);
    if (!("part" in message)) return handle(message);
    parts.push(message.part);
    if (!message.last) return;
    const whole = parts.join("");
    parts = [];
    handle(JSON.parse(whole));
  };
}

// Some sockets send only the page's version. The page then fetches itself, one request at a time.
function versionFollower(root, onFailure) {
  let newest;
  let queue = Promise.resolve();
  async function refresh() {
    if (newest === root.dataset.version) return;
    const response = await fetch(location.href, { redirect: "error" });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    morph(root, page.getElementById(root.id));
    showLiveText(root);
  }
  return (version) => {
    newest = version;
    queue = queue.then(refresh).catch(onFailure);
  };
}

// A socket that is refused does not say why. A page does, by redirecting to the login.
async function signedOut() {
  const response = await fetch("/account/", { method: "HEAD", redirect: "manual" }).catch(() => null);
  return response?.type === "opaqueredirect";
}

function receive(root, { seq, fragments = [], remove = [], live, count, cards }) {
  for (const { html, append } of fragments) {
    const template = Object.assign(document.createElement("template"), { innerHTML: html });
    const fresh = template.content.firstElementChild;
    const old = document.getElementById(fresh.id);
    if (old) replace(old, fresh);
    else if (append) document.getElementById("stream").append(fresh);
  }
  for (const id of remove) document.getElementById(id)?.remove();
  if (seq) root.dataset.seq = seq;
  if (cards) announce(count, cards);
  if (live) liveText = live;
  showLiveText(root);
  fillOpenFolds();
}

function showLiveText(root) {
  const [owner, text] = liveText;
  for (const element of root.querySelectorAll("[data-live]")) {
    const wanted = element.dataset.live === owner ? text : "";
    if (element.textContent === wanted) continue;
    const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
    element.textContent = wanted;
    if (atEnd) element.scrollTop = element.scrollHeight;
  }
}

function replace(old, fresh) {
  const focused = document.activeElement.closest(".card, .run-row");
  const closing = old.matches(".card.pending") && !fresh.matches(".pending");
  const decidedElsewhere = closing && !old.querySelector("[data-sent]");
  const heightToKeep = decidedElsewhere ? old.offsetHeight : 0;
  const typingIn = document.activeElement;
  const drafts = [...old.querySelectorAll("form:not([data-sent]) :is(textarea, input:not([type=hidden]))")]
    .filter((field) => (field.value !== field.defaultValue || field === typingIn) && field.type !== "checkbox")
    .map((field) => [field, field.closest(".card")]);
  morph(old, fresh);
  for (const [field, card] of drafts) {
    if (card && !field.isConnected) keepDraft(card, field.value, field === typingIn);
  }
  if (closing) holdStill(old, heightToKeep);
  if (focused && document.activeElement === document.body) {
    const again = document.getElementById(focused.id);
    (again?.querySelector(".run-row [data-item]") ?? again)?.focus({ preventScroll: true });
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
  const wasAtTail = isInView(tail);
  const aiming = document.querySelector(".choices:hover:not(:has([data-sent]))");
  change();
  if (wasAtTail && !aiming) tail.scrollIntoView({ block: "nearest" });
}

function isInView(tail) {
  if (!tail) return false;
  const bottom = Math.min(tail.closest(".scroller").getBoundingClientRect().bottom, innerHeight);
  const { top } = tail.getBoundingClientRect();
  return top > 0 && top < bottom + 40;
}
