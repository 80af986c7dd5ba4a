"use strict";
// What both kinds of page draw. Text from the data only ever becomes text nodes, never markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const GRID = "#d9dee3";
const COLOURS = ["#2166ac", "#d6604d", "#1b7837", "#8e44ad", "#c99700", "#00a3b4", "#e75fae", "#6b4423"];
// Past the list, the golden angle keeps giving new hues, in three shades.
const colour = (index) => COLOURS[index] ?? `hsl(${(index * 137.508) % 360} 65% ${[30, 45, 60][index % 3]}%)`;
const percent = (rate) => `${+(100 * rate).toFixed(2)}%`;
const compact = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const swatch = (index) => html("span", { class: "swatch", style: `background: ${colour(index)}` });

// Draws now, and again whenever the page's width changes.
function atEachWidth(draw) {
  let width;
  const redraw = () => {
    if (width !== document.body.clientWidth) draw();
    width = document.body.clientWidth;
  };
  redraw();
  new ResizeObserver(redraw).observe(document.body);
}

// A round range around the values, with about so many ticks. `at` maps it onto 0 to 1.
function axis(values, tickCount, smallestStep) {
  const [low, high] = [Math.min, Math.max].map((extreme) => values.reduce((a, b) => extreme(a, b)));
  const rough = Math.max((high - low) / tickCount, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const last = Math.max(Math.ceil(high / step - 1e-9), 1);
  const first = Math.min(Math.floor(low / step + 1e-9), last - 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  return { ticks, at: (value) => (value / step - first) / (last - first) };
}

// A pair of axes. `marks` gets the functions from values to pixels, and gives what is drawn on them.
function chart({ width, height, x, y, formatY, xLabel, description }, marks) {
  const [left, right, top, bottom] = [52, width - 18, 10, height - 40];
  const across = (value) => +(left + x.at(value) * (right - left)).toFixed(1);
  const up = (value) => +(bottom + y.at(value) * (top - bottom)).toFixed(1);
  const text = (anchor, at, baseline, words) => svg("text", { x: at, y: baseline, "text-anchor": anchor }, words);
  return svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    ...y.ticks.map((tick) => svg("line", { x1: left, x2: right, y1: up(tick), y2: up(tick), stroke: GRID })),
    ...y.ticks.map((tick) => text("end", left - 6, up(tick) + 4, formatY(tick))),
    ...x.ticks.map((tick) => text("middle", across(tick), bottom + 16, compact(tick))),
    text("middle", (left + right) / 2, bottom + 34, xLabel),
    ...marks(across, up),
  );
}

// A table, or an entry for each of its rows where the page is too narrow for it.
function drawCells(place, [headings, ...rows], colours) {
  const name = (index) => [html("span", { class: "name" }, swatch(colours[index]), rows[index][0])];
  const line = (row, index) => html("tr", {}, html("td", {}, ...name(index)), ...row.slice(1).map((cell) => html("td", {}, cell)));
  const table = html("table", {}, html("tr", {}, ...headings.map((heading) => html("th", {}, heading))), ...rows.map(line));
  const entry = (row, index) => {
    const pairs = row.flatMap((cell, column) => (column && cell ? [html("dt", {}, headings[column]), html("dd", {}, cell)] : []));
    return html("div", {}, html("h3", {}, ...name(index)), html("dl", {}, ...pairs));
  };
  const entries = html("div", { class: "entries" }, ...rows.map(entry));
  place.append(table, entries);
  atEachWidth(() => {
    table.hidden = false;
    table.hidden = table.offsetWidth > place.clientWidth;
    entries.hidden = !table.hidden;
  });
}

// Each row has a name, a colour, a win_rate with its ci95, and the win_rates of its seeds if it has several.
function drawIntervals(rows) {
  const x = axis(rows.flatMap((row) => [...row.ci95, ...(row.win_rates ?? [])]), 4, 1e-4);
  const mark = (kind, value, style, ...text) => html("span", { class: kind, style: `left: ${100 * x.at(value)}%; ${style}` }, ...text);
  const track = ({ colour: index, win_rate, win_rates = [], ci95: [low, high] }) =>
    html(
      "div",
      { class: "track", title: `${percent(win_rate)} (${percent(low)} to ${percent(high)})` },
      ...x.ticks.map((tick) => mark("rule", tick, "")),
      mark("bar", low, `width: ${100 * (x.at(high) - x.at(low))}%; background: ${colour(index)}`),
      ...win_rates.map((rate) => mark("seed", rate, "")),
      mark("mean", win_rate, `background: ${colour(index)}`),
    );
  const scale = () => [html("div", {}), html("div", { class: "track" }, ...x.ticks.map((tick) => mark("tick", tick, "", percent(tick))))];
  const lines = rows.flatMap((row) => [html("div", { class: "name" }, row.name), track(row)]);
  byId("intervals").append(...(rows.length > 10 ? scale() : []), ...lines, ...scale());
}
