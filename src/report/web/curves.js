
// Every group's learning curve on one pair of axes. A point is [place, mean, lowest, highest].
function drawCurves() {
  const series = data.series.filter(({ training, validation }) => training.steps.length + validation.steps.length);
  if (series.length === 0) return;
  const view = byId("view").elements;
  if (series.some(({ validation }) => validation.steps.length < 3)) view.games.value = "training";
  const boxes = series.map(() => html("input", { type: "checkbox", checked: "" }));
  let layers = [];

  function draw() {
    const whole = series.map((one, index) => (boxes[index].checked ? one[view.games.value][view.axis.value] : []));
    const from = view.zoom.checked ? Math.max(...whole.map((points) => points.at(-1)?.[0] ?? 0)) / 2 : 0;
    const curves = whole.map((points) => points.filter(([place]) => place >= from));
    const all = curves.flat();
    if (all.length === 0) return byId("curves").replaceChildren(html("p", {}, "There is no such curve to show."));
    const width = byId("curves").clientWidth;
    const frame = {
      width,
      height: Math.min(Math.max(0.5 * width, 280), 460),
      x: axis([from, ...all.map(([place]) => place)], Math.min(width / 80, 10), 0.001),
      y: axis(all.flatMap((point) => point.slice(2)), 7, 1e-4),
      formatY: percent,
      xLabel: view.axis.value === "steps" ? "steps" : "seconds of training",
      description: "Win rate over training",
    };
    const marks = (across, up) => {
      const path = (points, figure) => points.map((point) => `${across(point[0])},${up(point[figure])}`).join(" ");
      const opacity = Math.max(0.2 / Math.sqrt(Math.max(curves.filter((points) => points.length).length / 3, 1)), 0.05);
      layers = curves.map((points, index) => {
        const paint = colour(series[index].colour);
        const band = svg("polygon", { points: `${path(points, 2)} ${path([...points].reverse(), 3)}`, fill: paint, "fill-opacity": opacity });
        const dots = points.length > 15 ? [] : points.map(([place, mean]) => svg("circle", { cx: across(place), cy: up(mean), r: 2.5, fill: paint }));
        const line = svg("polyline", { points: path(points, 1), fill: "none", stroke: paint, "stroke-width": 2, "stroke-linejoin": "round" });
        return [band, svg("g", {}, svg("title", {}, series[index].name), line, ...dots)];
      });
      return [...layers.map(([band]) => band), ...layers.map(([, line]) => line)];
    };
    byId("curves").replaceChildren(chart(frame, marks));
  }

  const single = (chosen) =>
    layers.forEach((parts, index) => parts.forEach((part) => part.classList.toggle("faded", chosen >= 0 && index !== chosen)));
  series.forEach(({ name, colour: index, runs }, place) => {
    const label = html("label", {}, boxes[place], swatch(index), runs > 1 ? `${name} (${runs}\u00a0seeds)` : name);
    label.onpointerenter = () => single(boxes[place].checked ? place : -1);
    label.onpointerleave = () => single(-1);
    byId("legend").append(label);
  });
  byId("learning").hidden = false;
  byId("learning").onchange = draw;
  atEachWidth(draw);
}
