"use strict";
// What the charts share. Names reach the page only as text nodes or canvas text.

function add(parent, tag, text, className) {
  const node = parent.appendChild(document.createElement(tag));
  if (text) node.textContent = text;
  if (className) node.className = className;
  return node;
}

function eachChart(name, build) {
  for (const root of document.querySelectorAll(`.chart.${name}`)) build(root, JSON.parse(root.firstChild.textContent));
}

function widthOf(root) {
  return Math.max(200, root.clientWidth);
}

const dark = matchMedia("(prefers-color-scheme: dark)");

// The style sheet's colours, as they are now.
function theme() {
  const style = getComputedStyle(document.documentElement);
  return Object.fromEntries(["paper", "ink", "faint", "rule"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
}

function keepDrawn(root, draw) {
  let width = root.clientWidth;
  // A scroll bar that appears changes the width with no resize event.
  new ResizeObserver(() => width !== root.clientWidth && ((width = root.clientWidth), requestAnimationFrame(draw))).observe(root);
  dark.addEventListener("change", draw);
  draw();
}

// Sizes a canvas in CSS pixels, and clears it.
function surface(canvas, width, height) {
  const scale = window.devicePixelRatio || 1;
  canvas.width = width * scale;
  canvas.height = height * scale;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// The fill of what was not recorded.
function hatching(pen) {
  const tile = Object.assign(document.createElement("canvas"), { width: 7, height: 7 }), own = tile.getContext("2d");
  own.fillStyle = theme().faint;
  for (let step = 0; step < 7; step++) own.fillRect(step, 6 - step, 1, 1);
  return pen.createPattern(tile, "repeat");
}

// Marks what the keyboard has chosen, on a fill of any colour.
function outline(pen, x, y, width, height) {
  const { paper, ink } = theme();
  for (const [colour, thickness] of [[paper, 4], [ink, 2]]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: thickness });
    pen.strokeRect(x, y, width, height);
  }
}

const tooltip = add(document.body, "div", "", "tooltip");
tooltip.hidden = true;

// `describe` takes a point on the canvas, and gives lines of text or nothing.
function explainPointer(canvas, describe) {
  function tell(event) {
    const lines = describe(event.offsetX, event.offsetY);
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.textContent = lines.filter(Boolean).join("\n");
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20))}px`;
    tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
  }
  canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
  canvas.addEventListener("pointermove", tell);
  canvas.addEventListener("click", tell); // a finger does not hover
}

// `keys` has an action for each key. The lines of text that one gives go to `reading`, which screen readers speak.
function explainKeys(canvas, name, reading, keys) {
  Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel: name });
  reading.ariaLive = "polite";
  canvas.addEventListener("keydown", (event) => {
    const action = keys[event.key.length > 1 ? event.key : event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const lines = action();
    if (lines) reading.textContent = lines.filter(Boolean).join("; ");
  });
}

// `move` takes a step across and a step down.
function arrows(move) {
  return { ArrowLeft: () => move(-1, 0), ArrowRight: () => move(1, 0), ArrowUp: () => move(0, -1), ArrowDown: () => move(0, 1) };
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

// From near the page's colour at 0 to the hue at 1.
function shade(hue, share) {
  const [pale, colour] = dark.matches ? [42, hue.dark] : [240, hue.light];
  return `rgb(${colour.map((part) => Math.round(pale + (part - pale) * share))})`;
}

function number(value, digits = 0) {
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

const BLUE = { light: [0, 90, 150], dark: [110, 190, 240] };
const RED = { light: [190, 70, 0], dark: [255, 150, 70] };
