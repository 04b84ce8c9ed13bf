// Picking files works without this. It adds pasting and dropping, and lists what was picked.
// The files stay in the form's own input, so the form is sent as it always is.

const LARGEST = 20 * 1024 * 1024;
const LARGEST_TOGETHER = 60 * 1024 * 1024;
const PICKER = ".picker input[type=file]";
const held = new WeakMap(); // each input's files, which a new pick would otherwise replace
const sending = new WeakMap();

export function improveAttaching() {
  document.addEventListener("change", ({ target }) => {
    if (target.matches(PICKER)) add(target, target.files);
  });
  document.addEventListener("paste", (event) => {
    const input = pickerFor(event);
    // Cells from a spreadsheet come as text and as a picture of it. The text is what was meant.
    const { files, types } = event.clipboardData;
    if (!input || !files.length || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    add(input, files);
  });
  for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, drag);
  document.addEventListener("submit", ({ target }) => {
    const input = pickerOf(target);
    if (input && !target.ariaBusy) sending.set(input, [...input.files]);
  }, { capture: true });
  document.addEventListener("sent", ({ target }) => {
    const input = pickerOf(target);
    if (input) hold(input, [...input.files].filter((file) => !sending.get(input).includes(file)));
  });
  // After Back, the browser fills the input in again.
  window.addEventListener("pageshow", () => document.querySelectorAll(PICKER).forEach((input) => hold(input, [...input.files])));
}

function pickerOf(element) {
  return element.closest?.("form")?.querySelector(PICKER);
}

// Beside the box, a pasted file would be lost, and a dropped one would take the place of the page.
function pickerFor({ target }) {
  return pickerOf(target) ?? [...document.querySelectorAll(PICKER)].find((each) => each.offsetParent);
}

function drag(event) {
  const input = pickerFor(event);
  if (!input || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  input.form.classList.toggle("dropping", event.type === "dragover");
  if (event.type !== "drop") return;
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const files = items.filter((item) => !item.webkitGetAsEntry()?.isDirectory).map((item) => item.getAsFile());
  add(input, files, files.length < items.length ? ["A folder cannot be attached. Pick its files."] : []);
}

function add(input, files, problems = []) {
  const kept = [...(held.get(input) ?? [])];
  for (const file of files) {
    if (file.size > LARGEST) problems.push(`${file.name} is over 20 MB. Attach only the part that matters.`);
    else if (kept.reduce((sum, each) => sum + each.size, file.size) > LARGEST_TOGETHER) problems.push(`There is no room for ${file.name}. Send it with the next message.`);
    else kept.push(file);
  }
  hold(input, kept, problems);
}

function hold(input, files, problems = []) {
  const transfer = new DataTransfer();
  files.forEach((file) => transfer.items.add(file));
  input.files = transfer.files;
  held.set(input, [...input.files]);
  const picker = input.closest(".picker");
  picker.querySelectorAll("[data-picked]").forEach((old) => old.remove());
  const shown = [...held.get(input).map((file) => chip(input, file)), ...problems.map(problem)];
  shown.forEach((each) => (each.dataset.picked = ""));
  picker.append(...shown);
}

function chip(input, file) {
  const remove = make("button", { type: "button", textContent: "×", ariaLabel: `Remove ${file.name}` });
  remove.addEventListener("click", () => {
    hold(input, held.get(input).filter((each) => each !== file));
    input.focus();
  });
  const element = make("span", { className: "chip" });
  element.append(make("span", { textContent: file.name }), remove);
  return element;
}

function problem(text) {
  return make("p", { className: "error", role: "alert", textContent: text });
}

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}
