// What was held over time: a stack of groups in each bar, and a line across it for what was used.

/** Four or five round steps from zero, the last of which is at least `highest`. */
function scaleFor(highest) {
  if (!(highest > 0)) return [0, 1];
  const power = 10 ** Math.floor(Math.log10(highest / 5));
  const step = [1, 2, 5, 10].map((n) => n * power).find((n) => n * 5 >= highest);
  return Array.from({ length: Math.ceil(highest / step - 1e-9) + 1 }, (_, n) => n * step);
}

function clockTime(timestamp) {
  return timestamp.slice(0, 16).replace("T", " ");
}

/**
 * `layers` are {name, hue, hours} and `used` is hours, each by bar. A bar shows the average over the
 * time that was recorded in it, so that a short or incomplete one does not look like a quiet one.
 */
function drawChart({ unit, bars, gaps, layers, used }) {
  const start = Date.parse(bars[0].from);
  const length = Date.parse(bars.at(-1).to) - start;
  const across = ({ from, to }) => ({
    "--from": (Date.parse(from) - start) / length,
    "--size": (Date.parse(to) - Date.parse(from)) / length,
  });
  const average = (hours, i) => (hours[i] * 3600) / (bars[i].recordedSeconds || Infinity);
  const held = bars.map((_, i) => sum(layers, (layer) => average(layer.hours, i)));
  const scale = scaleFor(Math.max(...held, ...bars.map((_, i) => average(used, i))));
  const height = (amount) => amount / scale.at(-1);

  const drawBar = (bar, i) => {
    const present = layers.filter((layer) => layer.hours[i] > 0);
    const title = [
      `${clockTime(bar.from)} to ${clockTime(bar.to)}`,
      `${figure(held[i])} ${unit} reserved, ${figure(average(used, i))} used`,
      ...present.map((layer) => `${layer.name}: ${figure(average(layer.hours, i))}`),
    ].join("\n");
    const drawLayer = ({ hue, hours }) =>
      element("span", { "--hue": hue, "--height": height(average(hours, i)) });
    return element(
      "div.bar",
      { title, ...across(bar) },
      present.map(drawLayer),
      used[i] > 0 && element("i.used", { "--height": height(average(used, i)) }),
    );
  };
  const drawGap = (gap) =>
    element("div.unrecorded", { title: "Nothing was recorded", ...across(gap) });
  const drawLevel = (amount) =>
    element("div.level", { "--height": height(amount) }, element("span", figure(amount)));

  const showsDays = length > 2 * 86400e3;
  const whole = bars.filter(({ from }) => from.endsWith(showsDays ? "00:00:00Z" : ":00Z"));
  const dated = whole.filter((_, i) => i % Math.ceil(whole.length / 6) === 0);
  const drawDate = (bar) =>
    element("span.date", across(bar), showsDays ? bar.from.slice(0, 10) : bar.from.slice(11, 16));

  return element(
    bars.length > 100 ? "div.plot.dense" : "div.plot",
    { role: "img", "aria-label": `${unit} reserved and used over time; the table has the totals` },
    scale.map(drawLevel),
    bars.map((bar, i) => bar.recordedSeconds > 0 && drawBar(bar, i)),
    gaps.map(drawGap),
    dated.filter((bar) => across(bar)["--from"] < 0.93).map(drawDate),
  );
}
