// SVG drawing primitives. All styling is in attributes, so a saved figure is self-contained.

import { createSvgElement } from "report/dom.js";

// Colours from Okabe and Ito's palette and ColorBrewer's RdYlBu, both colour-blind safe.
export const TEXT_COLOUR = "#1f2933";
export const GREY = "#66727f";
export const LIGHT_GREY = "#c9d0d8";
export const BLUE = "#0072b2";
export const VERMILION = "#d55e00";
export const PURPLE = "#6a2c91";
export const LD_COLOURS = ["#4575b4", "#abd9e9", "#fee090", "#f98e52", "#c81d25"];

const [MIN_PLOT_WIDTH, MAX_PLOT_WIDTH] = [320, 1140];
const TITLE_SIZE = 16;
export const FONT_SIZE = 14;
const measuringContext = document.createElement("canvas").getContext("2d");
const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";

/** Returns the width at which to draw a plot, which is never scaled, so its text stays legible. */
export function getPlotWidth(maxWidth = MAX_PLOT_WIDTH) {
  const contentWidth = parseFloat(getComputedStyle(document.querySelector("main")).width);
  return Math.max(MIN_PLOT_WIDTH, Math.min(Math.floor(contentWidth), maxWidth));
}

export const createSvgRoot = (width, height, ...children) =>
  createSvgElement(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      width,
      height,
      fill: TEXT_COLOUR,
      "font-family": FONT,
      "font-size": FONT_SIZE,
    },
    createSvgElement("rect", { width, height, fill: "white" }),
    children,
  );

export const drawText = (x, y, content, attributes) =>
  createSvgElement("text", { x, y, ...attributes }, content);
export const drawCentredText = (x, y, content, attributes) =>
  drawText(x, y, content, { "text-anchor": "middle", ...attributes });
export const drawRightAlignedText = (x, y, content, attributes) =>
  drawText(x, y, content, { "text-anchor": "end", ...attributes });

export const BOLD = { "font-weight": "bold" };
export const ITALIC = { "font-style": "italic" };
export const SMALL = { "font-size": 12, fill: GREY };
export const HALO = { stroke: "white", "stroke-width": 3.5, "paint-order": "stroke" };
export const DASHED = { stroke: GREY, "stroke-dasharray": "5 4" };

export const drawLine = (x1, y1, x2, y2, attributes) =>
  createSvgElement("line", { x1, y1, x2, y2, stroke: TEXT_COLOUR, ...attributes });

export const drawRect = (x, y, width, height, fill, attributes) =>
  createSvgElement("rect", { x, y, width, height, fill, ...attributes });

export const drawCircle = (cx, cy, r, fill, attributes) =>
  createSvgElement("circle", { cx, cy, r, fill, ...attributes });

export const drawDiamond = (x, y, r, fill) =>
  createSvgElement("path", {
    d: `M${x} ${y - r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z`,
    fill,
    stroke: "white",
  });

/** Draws `points` {x, y} as a single path, which keeps genome-wide plots fast. */
export const drawDots = (points, radius, stroke, attributes) =>
  createSvgElement("path", {
    d: points.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join(""),
    stroke,
    "stroke-width": 2 * radius,
    "stroke-linecap": "round",
    ...attributes,
  });

export function measureTextWidth(content, size = FONT_SIZE) {
  measuringContext.font = `${size}px ${FONT}`;
  return measuringContext.measureText(content).width;
}

export const truncateText = (content, maxLength) =>
  content.length > maxLength ? `${content.slice(0, maxLength - 1)}…` : content;

/** Truncates `content` to `maxWidth` pixels at the font `size`. */
export function fitText(content, maxWidth, size = FONT_SIZE) {
  let length = content.length;
  while (length > 1 && measureTextWidth(truncateText(content, length), size) > maxWidth) length--;
  return truncateText(content, length);
}

/** Draws a plot's title, from `left` to at most `right`. Bold text is about a tenth wider. */
export const drawTitle = (title, left, right) =>
  drawText(left, 22, fitText(title, 0.9 * (right - left), TITLE_SIZE), {
    ...BOLD,
    "font-size": TITLE_SIZE,
  });

/** Returns the maximum of `values` and `initialValue`, ignoring NaN. */
export const findMaximum = (values, initialValue = -Infinity) =>
  values.reduce((maximum, value) => (value > maximum ? value : maximum), initialValue);
