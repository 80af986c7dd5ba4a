
const colours = data.groups.map((_, index) => index);
byId("title").textContent = document.title = data.caption;
byId("caption").textContent = "Each row is the runs that differ only in seed.";
byId("notes").append(...data.notes.map((note) => html("p", {}, note)));
byId("about-intervals").textContent =
  "A dot is the mean, and each stroke a seed. Bars are 95% intervals over the deals, and over the seeds where there are several.";
drawCells(byId("comparison"), data.table, colours);
drawIntervals(data.groups.map((group, index) => ({ ...group, name: data.table[index + 1][0], colour: index })));
drawCurves();
drawCells(byId("seeds"), data.seed_table, colours);
byId("shared").append(...data.shared.map((setting) => html("div", {}, setting)));
