// The pictures that are not over time: regions, directions, angles, and a backtest's trade-off.

const picture = (holder, layers) => new Chart(holder, layers, {}, "numbers");
const dot = ([x, y], size, color) => ({ x, y, size, color });
const byPlace = (texts) => new Map(texts.map((text, place) => [place, text]));

function drawRegions(holder, { regions, normal, points }) {
  const [across, up] = [0, 1].map((axis) => heightOf([...normal, ...points], [axis]));
  // Beside a large fault, the regions shrink to a dot.
  const [wide, tall] = [0, 1].map((axis) => heightOf(normal, [axis]));
  const tiny = wide[1] - wide[0] < (across[1] - across[0]) / 20 && tall[1] - tall[0] < (up[1] - up[0]) / 20;
  const halo = tiny ? [dot([(wide[0] + wide[1]) / 2, (tall[0] + tall[1]) / 2], 20, `${COLOURS.reading}55`)] : [];
  picture(holder, ["regions", "dots"]).draw(across, up, {
    regions: regions.map(([xs, ys]) => ({ xs, ys })),
    dots: [...halo, ...normal.map((row) => dot(row, 2, `${COLOURS.grey}99`)), ...points.map((row) => dot(row, 6, COLOURS.alert))],
  });
}

function drawDirections(holder, lines) {
  const chart = picture(holder, ["reading", "dots"]);
  // Even near zero and logarithmic far from it, since a fault can be a million MADs away.
  const squeezed = (mads) => Math.asinh(mads / 5);
  const all = lines.flatMap(({ normal, position }) => [...normal, position].map((x) => [squeezed(x)]));
  const ticks = [-100, -10, 0, 10, 100, 1e3, 1e4, 1e6, 1e9];
  chart.label(chart.xAxis, new Map(ticks.map((x) => [squeezed(x), x > 1e4 ? x.toExponential() : numberText(x)])));
  chart.label(chart.yAxis, byPlace(lines.map(({ tag }) => tag)));
  const stroke = (x, y) => ({ xs: [squeezed(x), squeezed(x)], ys: [y - 0.2, y + 0.2], color: `${COLOURS.reading}55` });
  chart.draw(heightOf(all, [0]), [lines.length - 0.4, -0.6], {
    reading: lines.flatMap(({ normal }, y) => normal.map((x) => stroke(x, y))),
    dots: lines.map(({ position }, y) => dot([squeezed(position), y], 7, COLOURS.alert)),
  });
}

function drawAngles(holder, { tags, degrees }) {
  const chart = picture(holder, ["boxes"]);
  const colourOf = (angle) => `rgb(${(angle < 90 ? [150, 15, 30] : [26, 26, 26]).map((part) => Math.round(255 + ((part - 255) * Math.abs(angle - 90)) / 90))})`;
  for (const axis of [chart.xAxis, chart.yAxis]) chart.label(axis, byPlace(tags));
  const cell = (angle, x, y) => ({ left: x - 0.5, right: x + 0.5, bottom: y - 0.5, top: y + 0.5, color: colourOf(angle) });
  chart.draw([-0.5, tags.length - 0.5], [tags.length - 0.5, -0.5], { boxes: degrees.flatMap((row, y) => row.map((angle, x) => cell(angle, x, y))) });
}

function drawTradeOff(holder, results) {
  const chart = picture(holder, ["reading", "dots", "notes"]);
  const points = results.map((one) => ({ ...one, x: one.false_per_week ?? 0, y: one.caught })).sort((a, b) => a.x - b.x || a.y - b.y);
  const [right, top] = [points.at(-1).x || 1, points[0].faults || 1];
  // Budgets that came out nearly the same share one label.
  const notes = [];
  for (const { x, y, budget } of points) {
    const near = notes.find((note) => Math.abs(note.x - x) < right / 7 && Math.abs(note.at - y) < top / 12);
    if (near) near.text += `, ${budget}`;
    else notes.push({ x, at: y, y: y + top / 11, text: String(budget), color: COLOURS.note });
  }
  chart.yAxis.ticker.min_interval = 1;
  chart.draw([-right / 9, right * 1.12], [-top / 20, top * 1.18], {
    reading: [{ xs: points.map(({ x }) => x), ys: points.map(({ y }) => y), color: `${COLOURS.reading}88` }],
    dots: points.sort((a, b) => a.chosen - b.chosen).map(({ x, y, chosen }) => dot([x, y], chosen ? 14 : 9, chosen ? COLOURS.range : COLOURS.reading)),
    notes,
  });
}

function drawPictures({ pictures, tradeOff }) {
  document.querySelectorAll(".regions").forEach((holder, place) => drawRegions(holder, pictures.regions[place]));
  if (byId("directions")) drawDirections(byId("directions"), pictures.directions);
  if (byId("angles")) drawAngles(byId("angles"), pictures.angles);
  if (tradeOff) drawTradeOff(byId("trade-off-chart"), tradeOff);
}
