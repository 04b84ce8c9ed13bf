// Forms work without this. It sends those marked data-quiet, which are on live pages, without
// leaving the page, and it asks before a form marked data-guard is left unsaved.

export function improveForms() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.matches("[data-guard]")) form.dataset.guard = "";
    if (!form.matches("[data-quiet]")) return;
    event.preventDefault();
    if (!form.ariaBusy) send(form, event.submitter);
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-auto] select")) target.form.requestSubmit();
  });
  document.addEventListener("input", ({ target }) => {
    if (target.form?.matches("[data-guard]")) target.form.dataset.guard = "unsaved";
  });
  window.addEventListener("beforeunload", (event) => {
    if (document.querySelector("[data-guard=unsaved]")) event.preventDefault();
  });
  // The second click of a double click would only cut off the answer to the first.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
  });
  document.querySelector(".error[autofocus]")?.scrollIntoView({ block: "center" });
  document.querySelector("[aria-invalid=true]")?.focus();
}

async function send(form, button) {
  form.querySelectorAll(".error").forEach((error) => error.remove());
  form.ariaBusy = "true";
  form.dataset.sent = "";
  const cleared = form.matches("[data-clear]") && form.querySelector("textarea");
  const sent = cleared?.value;
  const answer = await post(form, button);
  form.ariaBusy = null;
  // A form that can be sent again and again needs a new token each time.
  if (cleared && answer.submission) form.elements.submission.value = answer.submission;
  if (answer.error && answer.location) return location.assign(answer.location);
  if (answer.error) {
    delete form.dataset.sent;
    return showError(form, answer);
  }
  if (cleared) delete form.dataset.sent; // it is ready for the next message
  if (form.matches("[data-close]")) form.closest("details").open = false;
  // More may have been typed while this was on its way.
  if (cleared && cleared.value.startsWith(sent)) cleared.value = cleared.value.slice(sent.length);
  if (!form.dispatchEvent(new CustomEvent("sent", { detail: answer, bubbles: true, cancelable: true }))) return;
  if (answer.location) location.assign(answer.location);
  else if (form.closest("[data-reload]")) location.reload();
}

async function post(form, button) {
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  const entered = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? entered : new URLSearchParams(entered);
  // Fragments that came over the socket carry no CSRF token, and the cookie changes at each sign-in.
  const cookie =
    document.cookie.match(/(?:^|; )__Host-helix_csrftoken=([^;]+)/) ??
    document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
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

function showError(form, { error, field }) {
  const message = Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: error });
  const control = field && form.matches(".stack") && form.elements[field];
  if (control) control.after(message);
  else form.append(message);
  message.scrollIntoView({ block: "nearest" });
}
