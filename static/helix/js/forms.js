// Sends a form marked data-quiet without leaving the page, and shows a refusal inside it.
// A button marked data-loud answers with a page of its own.

export function sendFormsQuietly() {
  document.addEventListener("submit", (event) => {
    if (!event.target.matches("[data-quiet]") || event.submitter?.matches("[data-loud]")) return;
    event.preventDefault();
    if (!event.target.ariaBusy) send(event.target, event.submitter);
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-auto] select")) target.form.requestSubmit();
  });
}

async function send(form, button) {
  form.querySelector(":scope > :is(.error, .success)")?.remove();
  form.ariaBusy = "true";
  form.dataset.sent = "";
  const cleared = form.matches("[data-clear]") && form.querySelector("textarea");
  const sent = cleared?.value;
  const answer = await post(form, button);
  form.ariaBusy = null;
  if (answer.error && answer.location) return location.assign(answer.location);
  if (answer.error) {
    delete form.dataset.sent;
    return say(form, "error", answer.error);
  }
  if (answer.notice) say(form, "success", answer.notice);
  if (form.matches("[data-close]")) form.closest("details").open = false;
  // More may have been typed while this was on its way.
  if (cleared && cleared.value.startsWith(sent)) cleared.value = cleared.value.slice(sent.length);
  if (answer.location) location.assign(answer.location);
  else if (form.closest("[data-reload]")) location.reload();
}

async function post(form, button) {
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  const body = new URLSearchParams(new FormData(form, button));
  // Pieces that came over the socket carry no token, and the cookie changes at each sign-in.
  const cookie = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
  body.set("csrfmiddlewaretoken", cookie?.[1] ?? document.querySelector("[name=csrf-token]").content);
  try {
    const response = await fetch(action, { method: "POST", body, headers: { Accept: "application/json" } });
    if (response.redirected) return { error: "You are signed out. Sign in again in another tab, then resend this." };
    const answer = await response.json().catch(() => ({}));
    return response.ok ? answer : { ...answer, error: answer.error ?? answer.detail ?? `Helix answered ${response.status}.` };
  } catch {
    return { error: "Helix cannot be reached. Your text is still here." };
  }
}

function say(form, className, textContent) {
  const role = className === "error" ? "alert" : "status";
  const message = Object.assign(document.createElement("p"), { className, role, textContent });
  form.append(message);
  message.scrollIntoView({ block: "nearest" });
}
