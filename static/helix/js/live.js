// Follows a socket, and puts the pieces of HTML that it sends in their places.
import { morph } from "./morph.js";

const SIGNED_OUT = 4403;

export function follow(root) {
  const scroller = root.querySelector("[data-follow]");
  let delay = 250;

  function connect() {
    const url = new URL(root.dataset.socket, location);
    url.protocol = url.protocol.replace("http", "ws");
    url.searchParams.set("after", root.dataset.seq ?? 0);
    const socket = new WebSocket(url);
    socket.onopen = () => {
      delay = 250;
      show("live");
    };
    socket.onmessage = ({ data }) => keepingToTheEnd(scroller, () => receive(root, JSON.parse(data)));
    socket.onclose = ({ code }) => {
      show(code === SIGNED_OUT ? "signed out" : "reconnecting");
      if (code !== SIGNED_OUT) setTimeout(connect, (delay = Math.min(delay * 2, 4000)));
    };
  }

  if (scroller && !location.hash) scroller.scrollTop = scroller.scrollHeight;
  connect();
}

function receive(root, { seq, pieces = [], live }) {
  for (const { html, append } of pieces) {
    const template = Object.assign(document.createElement("template"), { innerHTML: html });
    const fresh = template.content.firstElementChild;
    const old = document.getElementById(fresh.id);
    if (old) morph(old, fresh);
    else if (append) document.getElementById("stream").append(fresh);
  }
  if (seq) root.dataset.seq = seq;
  for (const element of live ? root.querySelectorAll("[data-live]") : []) {
    keepingToTheEnd(element, () => (element.textContent = element.dataset.live === live[0] ? live[1] : ""));
  }
}

// Follows the tail until the reader scrolls up.
function keepingToTheEnd(element, change) {
  const atEnd = element && element.scrollHeight - element.scrollTop - element.clientHeight < 40;
  change();
  if (atEnd) element.scrollTop = element.scrollHeight;
}

function show(state) {
  const indicator = document.getElementById("connection");
  indicator.textContent = indicator.dataset.state = state;
}
