// Keeps the runbook editor as tall as its text, with a number for each line.

export function numberLines(editor) {
  const [numbers, box] = [editor.querySelector(".numbers"), editor.querySelector("textarea")];
  const marked = numbers.querySelector("mark");
  if (marked) {
    const before = box.value.split("\n").slice(0, Number(marked.textContent) - 1);
    const start = before.reduce((length, line) => length + line.length + 1, 0);
    box.setSelectionRange(start, start);
    marked.scrollIntoView({ block: "center" });
  }
  let lines = box.value.split("\n").length;
  const fewest = Math.min(box.rows - 1, 16);
  box.addEventListener("input", () => {
    const now = box.value.split("\n").length;
    if (now === lines) return; // the mark of an error stays until lines move
    lines = now;
    const count = Math.max(now, fewest);
    numbers.textContent = Array.from({ length: count }, (_, index) => index + 1).join("\n");
    box.rows = count + 1;
  });
}
