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
  return Math.max(320, root.clientWidth);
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

const tooltip = add(document.body, "div", "", "tooltip");
tooltip.hidden = true;

// `describe` takes a point on the canvas, and gives lines of text or nothing.
function explainPointer(canvas, describe) {
  canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    const lines = describe(event.offsetX, event.offsetY);
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.textContent = lines.filter(Boolean).join("\n");
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20))}px`;
    tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
  });
}

// From near white at 0 to the colour at 1.
function shade(colour, share) {
  return `rgb(${colour.map((part) => Math.round(245 + (part - 245) * share))})`;
}

function number(value, digits = 0) {
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

const BLUE = [0, 90, 150];
const RED = [190, 70, 0];
