"use strict";
// Text from the data only ever becomes text nodes, never markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const COLOURS = ["#2166ac", "#d6604d", "#1b7837", "#762a83", "#b8860b", "#008b8b"];
const SUIT_SIGNS = { C: "♣", D: "♦", H: "♥", S: "♠" };
const colour = (index) => COLOURS[index % COLOURS.length];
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

// A round range around low to high, with its ticks, mapped onto pixels.
function axis(low, high, firstPixel, lastPixel, smallestStep) {
  const rough = Math.max((high - low) / 6, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step - 1e-9) - first, 1);
  const ticks = Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
  return { ticks, at: (value) => firstPixel + ((value / step - first) / count) * (lastPixel - firstPixel) };
}

function chart(title, x, y, formatY, xLabel, marks) {
  const grid = y.ticks.flatMap((tick) => [
    svg("line", { x1: 55, x2: 465, y1: y.at(tick), y2: y.at(tick), stroke: "#d9dee3" }),
    svg("text", { x: 49, y: y.at(tick) + 4, "text-anchor": "end" }, formatY(tick)),
  ]);
  const label = (value, height, text) => svg("text", { x: value, y: height, "text-anchor": "middle" }, text);
  const labels = x.ticks.map((tick) => label(x.at(tick), 196, compact(tick)));
  const picture = svg("svg", { viewBox: "0 0 485 220", role: "img" }, ...grid, ...labels, label(260, 214, xLabel), ...marks);
  return html("div", {}, html("h3", {}, title), picture);
}

function drawIntervals() {
  const bounds = data.agents.flatMap((agent) => agent.result.ci95);
  const x = axis(Math.min(...bounds), Math.max(...bounds), 180, 510, 1e-4);
  const bottom = 28 * data.agents.length + 6;
  const grid = x.ticks.flatMap((tick) => [
    svg("line", { x1: x.at(tick), x2: x.at(tick), y1: 0, y2: bottom, stroke: "#d9dee3" }),
    svg("text", { x: x.at(tick), y: bottom + 15, "text-anchor": "middle" }, percent(tick)),
  ]);
  const rows = data.agents.flatMap(({ result }, index) => {
    const y = 28 * index + 17;
    const name = result.agent.length > 24 ? `…${result.agent.slice(-23)}` : result.agent;
    const [x1, x2] = result.ci95.map(x.at);
    return [
      svg("text", { x: 165, y: y + 4, "text-anchor": "end" }, name),
      svg("line", { x1, x2, y1: y, y2: y, stroke: colour(index), "stroke-width": 3 }),
      svg("circle", { cx: x.at(result.win_rate), cy: y, r: 4, fill: colour(index) }),
    ];
  });
  byId("intervals").append(svg("svg", { viewBox: `0 0 540 ${bottom + 22}`, role: "img" }, ...grid, ...rows));
}

function drawCurve({ result, curve }, index) {
  const points = curve ? [...curve.training, ...curve.validation] : [];
  if (points.length === 0) return;
  const rates = points.map(([, rate]) => rate);
  const x = axis(0, Math.max(...points.map(([steps]) => steps)), 55, 465, 1);
  const y = axis(Math.min(...rates), Math.max(...rates), 180, 10, 1e-4);
  const path = curve.training.map(([steps, rate]) => `${x.at(steps)},${y.at(rate)}`).join(" ");
  const line = svg("polyline", { points: path, fill: "none", stroke: colour(index), "stroke-width": 1.5 });
  const dots = curve.validation.map(([steps, rate]) => svg("circle", { cx: x.at(steps), cy: y.at(rate), r: 3 }));
  byId("curves").append(chart(result.agent, x, y, percent, "steps", [line, ...dots]));
  byId("learning").hidden = false;
}

function drawFailures({ result, failures }, index) {
  const x = axis(0, failures.length, 55, 465, 1);
  const y = axis(0, Math.max(...failures), 180, 10, 1);
  const width = 0.85 * (x.at(1) - x.at(0));
  const bars = failures.map((games, cards) => {
    const box = { x: x.at(cards), y: y.at(games), width, height: y.at(0) - y.at(games), fill: colour(index) };
    return svg("rect", box, svg("title", {}, `${cards} cards: ${games} games`));
  });
  const title = `${result.agent}: ${result.deals - result.wins} games`;
  byId("failures").append(chart(title, x, y, compact, "cards on the foundations", bars));
}

function drawCard(name) {
  if (name === "##") return html("div", { class: "card back" });
  const face = name[0].replace("T", "10") + SUIT_SIGNS[name[1]];
  return html("div", { class: "DH".includes(name[1]) ? "card red" : "card" }, face);
}

const games = data.agents.flatMap(({ result, games }) => games.map((game) => ({ agent: result.agent, ...game })));

function drawTable() {
  const game = games[byId("game").selectedIndex];
  byId("step").max = game.changes.length;
  const changes = game.changes.slice(0, byId("step").valueAsNumber);
  const latest = changes.at(-1);
  const current = new Map(changes.flatMap((change) => change.spots).map((spot) => [spot.name, spot.cards]));
  const drawSpot = ({ name, cards }) => {
    const faces = (current.get(name) ?? cards).map(drawCard);
    const style = latest?.spots.some((spot) => spot.name === name) ? "spot changed" : "spot";
    return html("div", { class: style }, name, ...(faces.length ? faces : [html("div", { class: "card empty" })]));
  };
  const rows = [...game.start.shelves, game.start.piles].map((row) => html("div", { class: "row" }, ...row.map(drawSpot)));
  byId("felt").replaceChildren(...rows, (latest ?? game.start).caption);
  byId("move").textContent = `Move ${changes.length} of ${game.changes.length}${latest ? `: ${latest.move}` : ""}`;
}

function goTo(step) {
  byId("step").value = step;
  drawTable();
}

byId("title").textContent = document.title = `${data.game}: ${data.agents[0].result.deals.toLocaleString("en")} deals`;
byId("caption").textContent = data.caption;
data.table.forEach((row, index) =>
  byId("comparison").append(html("tr", {}, ...row.map((cell) => html(index ? "td" : "th", {}, cell)))),
);
drawIntervals();
data.agents.forEach(drawCurve);
data.agents.forEach(drawFailures);
byId("game").append(...games.map((game) => html("option", {}, `${game.agent}, ${game.name}: ${game.outcome}`)));
byId("game").onchange = () => goTo(0);
byId("step").oninput = drawTable;
byId("previous").onclick = () => goTo(byId("step").valueAsNumber - 1);
byId("next").onclick = () => goTo(byId("step").valueAsNumber + 1);
drawTable();
