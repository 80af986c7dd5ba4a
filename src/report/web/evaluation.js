
const SUIT_SIGNS = { C: "♣", D: "♦", H: "♥", S: "♠" };

function drawFailures({ result, failures, colour: index }) {
  const [x, y] = [axis([0, failures.length], 6, 1), axis([0, ...failures], 4, 1)];
  const frame = { width: 380, height: 190, x, y, formatY: compact, xLabel: "cards on the foundations", description: "Games by cards built" };
  const bars = (across, up) =>
    failures.map((games, cards) => {
      const box = { x: across(cards), y: up(games), width: 0.85 * (across(1) - across(0)), height: up(0) - up(games) };
      return svg("rect", { ...box, fill: colour(index) }, svg("title", {}, `${cards} cards: ${games} games`));
    });
  const title = html("h3", {}, `${result.agent}: ${result.deals - result.wins} games`);
  byId("failures").append(html("div", {}, title, chart(frame, bars)));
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
byId("about-intervals").textContent =
  "Every agent played the same deals. Bars are 95% Wilson intervals, which cover the deals but not the seed of a run.";
drawCells(byId("comparison"), data.table, data.agents.map((agent) => agent.colour));
drawIntervals(data.agents.map(({ result, colour }) => ({ ...result, name: result.agent, colour })));
drawCurves();
data.agents.forEach(drawFailures);
byId("game").append(...games.map((game) => html("option", {}, `${game.agent}, ${game.name}: ${game.outcome}`)));
byId("game").onchange = () => goTo(0);
byId("step").oninput = drawTable;
byId("previous").onclick = () => goTo(byId("step").valueAsNumber - 1);
byId("next").onclick = () => goTo(byId("step").valueAsNumber + 1);
drawTable();
