// The page of `tranche usage`.

const report = JSON.parse(document.getElementById("data").textContent);
const { total, bars, groups = [], gaps = [], notes = [] } = report;
const coloured = groups.filter((group) => group.bars);

function hueOf(group) {
  return coloured.includes(group) ? `var(--hue-${coloured.indexOf(group)})` : "var(--hue-other)";
}

const TWO_PLACES = new Intl.NumberFormat("en", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
});

function amount(number) {
  return number === undefined ? "unknown" : TWO_PLACES.format(number);
}

function usedGpuHours({ gpuHoursUsed, partlyMeasured }) {
  return (partlyMeasured && gpuHoursUsed !== undefined ? "≥ " : "") + amount(gpuHoursUsed);
}

function drawSummary() {
  const seconds = (Date.parse(report.until) - Date.parse(report.since)) / 1000;
  const figures = [
    [amount(total.gpuHoursReserved), "GPU-hours reserved"],
    [usedGpuHours(total), "GPU-hours used"],
    [amount(total.gibHoursReserved), "GiB-hours reserved"],
    [amount(total.gibHoursUsed), "GiB-hours used"],
    ...(report.priced ? [[amount(total.cost), "cost"]] : []),
    [percent(report.recordedSeconds / seconds), "of the period recorded"],
  ];
  const draw = ([value, label]) =>
    element("div.figure", element("b", value), element("span", label));
  return [
    element("h1", `${clockTime(report.since)} to ${clockTime(report.until)} UTC`),
    element("div.card", element("div.figures", figures.map(draw))),
  ];
}

/** `column` is where a bar has the reserved hours. The used ones follow. */
function drawCard(title, unit, column) {
  const hoursOf = (group, at) => group.bars.map((bar) => bar[at]);
  const layers = coloured.map((group) => ({
    name: group.name,
    hue: hueOf(group),
    hours: hoursOf(group, column),
  }));
  if (groups.length > coloured.length) {
    const hours = hoursOf(total, column).map((all, i) => all - sum(layers, (l) => l.hours[i]));
    layers.push({ name: counted(groups.length - coloured.length, "other"), hue: hueOf(), hours });
  }
  const unrecorded = gaps.filter((gap) => !gap.node);
  const key = (swatch, text) => element("span.chip", swatch, text);
  return element(
    "div.card",
    element("h3", title),
    drawChart({ unit, bars, gaps: unrecorded, layers, used: hoursOf(total, column + 1) }),
    element(
      "div.chips",
      layers.map(({ name, hue }) => key(element("span.swatch", { "--hue": hue }), name)),
      key(element("span.swatch.used"), "used, in all"),
      unrecorded.length > 0 && key(element("span.swatch.unrecorded"), "not recorded"),
    ),
  );
}

function drawCharts() {
  if (groups.length === 0) return element("p.gap", "No pod held a GPU.");
  return [
    heading("Over time", `Each bar is the average over ${report.barLength}.`),
    drawCard("GPUs reserved", "GPUs", 0),
    drawCard("GiB of memory reserved", "GiB", 2),
  ];
}

function drawGroups() {
  if (groups.length === 0) return [];
  const columns = [
    ["Share", (group) => percent(group.gpuHoursReserved / (total.gpuHoursReserved || 1))],
    ["GPU-hours reserved", (group) => amount(group.gpuHoursReserved)],
    ["GPU-hours used", usedGpuHours],
    ["GiB-hours reserved", (group) => amount(group.gibHoursReserved)],
    ["GiB-hours used", (group) => amount(group.gibHoursUsed)],
    ...(report.priced ? [["Cost", (group) => amount(group.cost)]] : []),
  ];
  const drawRow = (group) =>
    element(
      "tr",
      element(
        "th",
        { scope: "row" },
        element("span.chip", element("span.swatch", { "--hue": hueOf(group) }), group.name),
      ),
      columns.map(([, cellOf]) => element("td", cellOf(group))),
    );
  const titles = ["Name", ...columns.map(([title]) => title)];
  const table = element(
    "table",
    element("thead", element("tr", titles.map((title) => element("th", { scope: "col" }, title)))),
    element("tbody", groups.map(drawRow)),
  );
  return [heading(`By ${report.noun}`), element("div.card.scrolls", { tabindex: 0 }, table)];
}

function drawNotes() {
  if (notes.length === 0) return [];
  const items = notes.map((note) => element("li", note));
  return [heading("What the figures leave out"), element("div.card", element("ul", items))];
}

document.title = `Tranche usage: ${report.since.slice(0, 10)} to ${report.until.slice(0, 10)}`;
for (const [id, content] of Object.entries({
  subject: `usage by ${report.noun} · from ${report.prometheus}`,
  summary: drawSummary(),
  charts: drawCharts(),
  groups: drawGroups(),
  notes: drawNotes(),
})) {
  fill(document.getElementById(id), content);
}
