// The viewer of a change set works with links and forms alone. This fetches files and folders as
// they are needed, without leaving the page, and gives keys.js its keys.
import { morph } from "./morph.js";
import { fetchFor, fetchPart } from "./parts.js";

const nearby = new IntersectionObserver(onNearby, { rootMargin: "600px", scrollMargin: "600px" });
const atTop = new IntersectionObserver(onTop, { rootMargin: "-60px 0px -80% 0px" });

export function improveViewers() {
  document.addEventListener("click", onClick);
  document.addEventListener("toggle", onToggle, true);
  document.addEventListener("sent", onSent);
  if (matchMedia("(max-width: 900px)").matches && !new URLSearchParams(location.search).get("find")) {
    document.querySelector(".viewer .tree")?.removeAttribute("open");
  }
  const page = document.querySelector(".page:has(.viewer.full), .page:has(> [data-version])");
  if (!page) return;
  watch(page);
  new MutationObserver(() => watch(page)).observe(page, { childList: true, subtree: true });
}

export const VIEWER_KEYS = {
  v: () => currentFile()?.querySelector("[data-mark=viewed]").click(),
  x: () => currentFile()?.querySelector("summary").click(),
  s: () => currentFile()?.closest(".viewer").querySelector(".layouts a:not([aria-current])")?.click(),
};

export function currentFile() {
  return document.activeElement.closest(".full .change");
}

function watch(page) {
  page.querySelectorAll(".full :is(.later, [data-lazy])").forEach((each) => nearby.observe(each));
  page.querySelectorAll(".full .change").forEach((each) => atTop.observe(each));
}

function onNearby(entries) {
  for (const { target, isIntersecting } of entries) {
    if (!target.isConnected) nearby.unobserve(target);
    else if (isIntersecting && target.matches(".later")) extend(target);
    else if (isIntersecting && target.matches("[open] > [data-lazy]")) fill(target.closest(".change"));
  }
}

function onTop(entries) {
  const file = entries.findLast((entry) => entry.isIntersecting)?.target;
  if (file) showInTree(file);
}

function showInTree(file) {
  const leaf = leafOf(file);
  if (!leaf) return;
  const tree = leaf.closest("nav");
  tree.querySelector("[aria-current]")?.removeAttribute("aria-current");
  leaf.ariaCurrent = "location";
  // Not scrollIntoView, which would also scroll the page.
  const offset = leaf.offsetTop - tree.scrollTop;
  if (offset < 0 || offset > tree.clientHeight - 30) tree.scrollTop += offset - tree.clientHeight / 2;
}

export function leafOf(file) {
  return document.querySelector(`.tree [data-file="${file.id}"]`);
}

function onClick(event) {
  const link = event.target.closest(".viewer.full a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.dataset.layout) return chooseLayout(link);
  const action = actionFor(link);
  if (!action) return;
  event.preventDefault();
  action(link).then((worked) => worked === false && location.assign(link.href));
}

function actionFor(link) {
  if (link.matches(".leaf")) return goTo;
  if (link.matches(".earlier, .later")) return extend;
  if (link.matches(".tree .more")) return extendTree;
  if (link.matches("[data-whole]")) return widen;
}

// The other layout opens at the file that is being read, and is remembered.
function chooseLayout(link) {
  document.cookie = `helix_layout=${link.dataset.layout}; path=/; max-age=31536000; samesite=lax`;
  const file = currentFile();
  if (!file) return;
  const url = new URL(link.href);
  url.searchParams.set("at", decodeURIComponent(file.dataset.path));
  url.hash = file.id;
  link.href = url;
}

function onToggle({ target }) {
  if (!target.open) return;
  if (target.matches(".tree [data-source]")) openFolder(target);
  else if (target.matches(".change > .file:has(> [data-lazy])")) fill(target.parentElement);
}

async function fill(file) {
  const body = file.querySelector(".body");
  const fresh = await fetchFor(body, file.dataset.source, "file");
  if (!fresh) return;
  morph(file.querySelector("summary"), fresh.querySelector("summary"));
  body.replaceWith(fresh.querySelector(".body"));
}

async function widen(link) {
  const file = link.closest(".change");
  const fresh = await fetchPart(link.href, "file");
  if (!fresh) return false;
  file.dataset.source = link.href;
  file.querySelector(".body").replaceWith(fresh.querySelector(".body"));
  file.focus({ preventScroll: true });
}

async function extend(link) {
  const fresh = await fetchFor(link, link.href, "files");
  if (!fresh) return fresh === undefined;
  fresh.querySelector(link.matches(".later") ? ".earlier" : ".later")?.remove();
  const next = fresh.querySelector(link.hash);
  const hadFocus = document.activeElement === link;
  link.replaceWith(...fresh.children);
  if (hadFocus) next?.focus();
}

async function goTo(leaf) {
  if (!document.getElementById(leaf.dataset.file)) {
    const files = leaf.closest(".viewer").querySelector(".files");
    const fresh = await fetchFor(files, leaf.href, "files");
    if (!fresh) return fresh === undefined;
    files.replaceWith(fresh);
  }
  const file = document.getElementById(leaf.dataset.file);
  if (!file) return false;
  history.replaceState(null, "", leaf.href);
  file.querySelector(".file").open = true;
  file.focus({ preventScroll: true });
  file.scrollIntoView();
  showInTree(file);
}

async function openFolder(folder) {
  const fresh = await fetchFor(folder, folder.dataset.source, "tree");
  if (!fresh) return;
  delete folder.dataset.source;
  folder.querySelector("ul").replaceWith(fresh);
}

async function extendTree(link) {
  const fresh = await fetchFor(link, link.dataset.source, "tree");
  if (!fresh) return fresh === undefined;
  const first = fresh.querySelector(".leaf, summary");
  link.parentElement.replaceWith(...fresh.children);
  first?.focus({ preventScroll: true });
}

// forms.js has sent one of a file's forms, and would otherwise load the page again.
function onSent(event) {
  const button = event.target.querySelector("[data-mark=viewed]");
  if (!button) return;
  event.preventDefault();
  delete event.target.dataset.sent;
  showAsViewed(button.closest(".change"), button.value === "true");
}

export function tick(button, on) {
  Object.assign(button, { value: String(!on), ariaPressed: String(on) });
}

function showAsViewed(file, viewed) {
  const button = file.querySelector("[data-mark=viewed]");
  tick(button, viewed);
  file.classList.toggle("viewed", viewed);
  leafOf(file)?.classList.toggle("viewed", viewed);
  file.querySelector(".file").open = !viewed;
  if (viewed) file.scrollIntoView({ block: "nearest" });
  const viewer = file.closest(".viewer");
  const holders = [...viewer.querySelectorAll("[data-folder]")].filter((folder) => file.dataset.path.startsWith(folder.dataset.folder));
  const step = viewed ? 1 : -1;
  for (const holder of [...holders, ...viewer.querySelectorAll(".toolbar")]) {
    const counter = holder.querySelector("[data-viewed]");
    counter.textContent = Number(counter.textContent) + step;
  }
  viewer.querySelectorAll(".toolbar progress").forEach((bar) => (bar.value += step));
}
