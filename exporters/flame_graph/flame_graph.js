// Zooms and searches a flame graph. Names are untrusted, so they are only ever assigned to
// textContent.
"use strict";
const graph = document.documentElement;
const total = Number(graph.dataset.total);
const width = Number(graph.dataset.width);
const characterWidth = Number(graph.dataset.characterWidth);
const status = document.getElementById("status");
const frames = Array.from(document.querySelectorAll("#frames > g"), (group) => {
  const [start, count, depth] = group.dataset.place.split(" ").map(Number);
  const title = group.querySelector("title").textContent;
  const name = title.slice(0, title.lastIndexOf(" ("));
  return { group, start, count, depth, title, name };
});

function fitted(name, pixels) {
  const room = Math.floor((pixels - 6) / characterWidth);
  const characters = Array.from(name);
  if (room < 3) return "";
  return characters.length <= room ? name : characters.slice(0, room - 1).join("") + "\u2026";
}

function zoom(root) {
  for (const frame of frames) {
    const from = Math.max(frame.start, root.start);
    const to = Math.min(frame.start + frame.count, root.start + root.count);
    frame.group.classList.toggle("hidden", to <= from);
    frame.group.classList.toggle("above", frame.depth < root.depth);
    if (to <= from) continue;
    const x = ((from - root.start) / root.count) * width;
    const pixels = ((to - from) / root.count) * width;
    const [box, label] = frame.group.querySelectorAll("rect, text");
    box.setAttribute("x", x);
    box.setAttribute("width", pixels);
    label.setAttribute("x", x + 3);
    label.textContent = fitted(frame.name, pixels);
  }
}

function search(text) {
  let matched = 0;
  let countedUntil = 0;
  for (const frame of frames.slice().sort((a, b) => a.start - b.start || a.depth - b.depth)) {
    const isMatch = text !== "" && frame.name.toLowerCase().includes(text.toLowerCase());
    frame.group.classList.toggle("match", isMatch);
    if (isMatch && frame.start >= countedUntil) {
      matched += frame.count;
      countedUntil = frame.start + frame.count;
    }
  }
  const share = ((100 * matched) / total).toFixed(1);
  document.getElementById("search").textContent = text === "" ? "Search" : `${share}% match`;
}

function reset() {
  zoom({ start: 0, count: total, depth: 0 });
  search("");
}

function ask() {
  search(prompt("Highlight the frames that contain:") || "");
}

for (const frame of frames) {
  frame.group.addEventListener("click", () => zoom(frame));
  frame.group.addEventListener("mouseover", () => (status.textContent = frame.title));
}
document.getElementById("reset").addEventListener("click", reset);
document.getElementById("search").addEventListener("click", ask);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") reset();
  if (event.key === "/") ask();
});
