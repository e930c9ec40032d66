// What the charts over time hold: readings, ranges, incidents, and time that was not checked.

// The runs of points that have `top` and no gap: as lines or, with `bottom`, as areas.
function shapes(points, top, bottom) {
  const runs = [];
  points.forEach((point, i) => {
    if (Number.isNaN(point[top])) return;
    if (!i || point.afterGap || Number.isNaN(points[i - 1][top])) runs.push([]);
    runs.at(-1).push(point);
  });
  return runs.map((run) => {
    const back = bottom ? [...run].reverse() : [];
    return { xs: [...run, ...back].map(({ x }) => x), ys: [...run.map((one) => one[top]), ...back.map((one) => one[bottom])] };
  });
}

function heightOf(points, fields) {
  const values = points.flatMap((point) => fields.map((field) => point[field])).filter(Number.isFinite);
  const [low, high] = values.length ? [values.reduce(lower), values.reduce(higher)] : [0, 1];
  const margin = (high - low) / 12 || Math.abs(high) / 20 || 1;
  return [low - margin, high + margin];
}

const box = ([left, right], color) => ({ left, right, color });
const overlaps = (a, b) => a[1] >= b[0] && a[0] <= b[1];
const standsOut = (incident) => incident.standing !== "stray";

// Shades the time that was not checked, and names each stretch that has room for its words at `y`.
function uncheckedLayers(chart, key, view, y, lines = 3) {
  const layers = { boxes: [], gaps: [], notes: [] };
  const pixels = (chart.holder.clientWidth - 80) / (view[1] - view[0]);
  const mark = (span, layer, color, ...texts) => {
    if (!overlaps(span, view)) return;
    const [left, right] = [Math.max(span[0], view[0]), Math.min(span[1], view[1])];
    layers[layer].push(box([left, right], color));
    const text = texts.find((one) => one.split("\n").every((line, i) => i < lines && 6.6 * line.length + 8 < (right - left) * pixels));
    if (text) layers.notes.push({ x: (left + right) / 2, y, text, color: COLOURS.note });
  };
  for (const span of key.warmUps) mark(span, "boxes", `${COLOURS.grey}22`, "warm-up");
  for (const span of key.maintenance) mark(span, "boxes", `${COLOURS.maintenance}30`, "maintenance");
  for (const span of key.gaps) {
    const [from, to] = span.map((x) => placeText(x).slice(0, span[1] - span[0] < 600_000 ? 19 : 16));
    const days = span[1] - span[0] > 2 * DAY ? [" ", "\n"].map((space) => ["no rows", from.slice(0, 10), `to ${to.slice(0, 10)}`].join(space)) : [];
    mark(span, "gaps", `${COLOURS.grey}55`, `no rows from ${from} to ${to}`, `no rows from\n${from}\nto ${to}`, ...days, "no rows");
  }
  return layers;
}

function readingLayers(points, color = COLOURS.reading) {
  const merged = points.some((point) => point.low !== point.high);
  const lone = (point, i) => point.afterGap && (points[i + 1]?.afterGap ?? true);
  const dotted = points.length > FEW_POINTS ? points.filter(lone) : points;
  const traces = shapes(points, "high", merged && "low").map((shape) => ({ ...shape, color }));
  return { [merged ? "extremes" : "reading"]: traces, dots: dotted.map(({ x, high }) => ({ x, y: high, size: 4, color })) };
}

const SENSOR_LAYERS = ["gaps", "boxes", "range", "expected", "extremes", "reading", "outside", "dots", "notes"];

function drawSensor(chart, sensor, key, points, view, current) {
  if (DATA.stateSensors.includes(sensor)) return drawStates(chart, key, points, view);
  const half = stepOf(key) / 2;
  const shaded = key.incidents
    .filter((one) => one === current || (standsOut(one) && one.sensors.includes(sensor)))
    .filter(({ span }) => overlaps(span, view));
  const boxes = shaded.map((one) => box([one.span[0] - half, one.span[1] + half], COLOURS.alert + (one === current ? "22" : "10")));
  const inIncident = (point) => shaded.some(({ span }) => overlaps([point.x, point.end], span));
  const outside = shapes(points.map((point) => (inIncident(point) ? point : { outside: NaN })), "outside");
  const layers = readingLayers(points, DATA.context.includes(sensor) ? COLOURS.grey : COLOURS.reading);
  for (const { xs, ys } of outside.filter(({ xs }) => xs.length < 3 || points.length <= FEW_POINTS)) {
    layers.dots.push(...xs.map((x, i) => ({ x, y: ys[i], size: outside.length > 20 ? 3.5 : 6, color: COLOURS.alert })));
  }
  const inView = points.filter((point) => overlaps([point.x, point.end], view));
  const height = heightOf(inView, ["low", "high", "floor", "ceiling"]);
  const unchecked = uncheckedLayers(chart, key, view, 0.25 * height[0] + 0.75 * height[1]);
  chart.yAxis.visible = chart.yGrid.visible = inView.length > 0;
  chart.draw(view, height, {
    ...layers,
    ...unchecked,
    boxes: [...unchecked.boxes, ...boxes],
    range: shapes(points, "ceiling", "floor"),
    expected: shapes(points, "expected"),
    outside,
  });
}

// A text state is a lane: a block for each stretch in one state, with its text where that fits.
function drawStates(chart, key, points, view) {
  const [half, blocks] = [stepOf(key) / 2, []];
  for (const point of points) {
    const state = point.low === point.high ? point.low : -1;
    const left = point.afterGap ? point.x - half : blocks.at(-1).right;
    if (point.afterGap || blocks.at(-1).state !== state) blocks.push({ state, left: Math.max(left, view[0]) });
    blocks.at(-1).right = Math.min(point.end + half, view[1]);
  }
  const pixels = (chart.holder.clientWidth - 80) / (view[1] - view[0]);
  const notes = blocks
    .filter(({ state, left, right }) => state >= 0 && 7.5 * stateText(state).length + 4 < (right - left) * pixels)
    .map(({ state, left, right }) => ({ x: (left + right) / 2, y: 0.5, text: stateText(state), color: "#1b1f24" }));
  const boxes = blocks.map((block) => ({ ...block, color: STATE_COLOURS[block.state % STATE_COLOURS.length] ?? "#d5d9df" }));
  chart.yAxis.visible = chart.yGrid.visible = false;
  chart.draw(view, [0, 1], { gaps: uncheckedLayers(chart, key, view, 0).gaps, boxes, notes });
}

const DEPTH_LAYERS = ["gaps", "boxes", "extremes", "reading", "threshold", "dots", "notes"];

function drawDepth(chart, key, points) {
  const [extent, top] = [extentOf(key), heightOf(points, ["high", "expected"])[1]];
  chart.draw(extent, [0, top], { ...readingLayers(points), ...uncheckedLayers(chart, key, extent, top / 2), threshold: shapes(points, "expected") });
}

const RUN_LAYERS = ["gaps", "boxes", "dots", "notes"];

// A key's whole run: a mark for each incident, and a frame around what the charts show.
function drawRun(chart, key, view, current) {
  const extent = extentOf(key);
  const pixel = (extent[1] - extent[0]) / Math.min(chart.holder.clientWidth - 80, 600);
  const faults = key.incidents.filter(standsOut);
  const numbers = [];
  const colourOf = ({ standing }) => ({ fault: COLOURS.alert, lapse: COLOURS.threshold, stray: `${COLOURS.grey}88` })[standing];
  for (const one of current ? [current, ...faults] : faults) {
    const x = Math.min(Math.max(one.span[0], extent[0] + 16 * pixel), extent[1] - 16 * pixel);
    if (numbers.every((other) => Math.abs(other.x - x) > 36 * pixel)) numbers.push({ x, y: 0.68, text: `#${one.number}`, color: colourOf(one) });
  }
  const { gaps, boxes, notes } = uncheckedLayers(chart, key, extent, 0.5, 1);
  const fits = ({ x }) => numbers.every((one) => Math.abs(one.x - x) > 36 * pixel);
  chart.yAxis.visible = chart.yGrid.visible = false;
  chart.draw(extent, [0, 1], {
    gaps,
    boxes: [...boxes, box(view, `${COLOURS.reading}2a`), ...faults.map((one) => ({ ...box(one.span, `${colourOf(one)}55`), bottom: 0.19, top: 0.31 }))],
    dots: [...key.incidents].reverse().map((one) => ({ x: one.span[0], y: 0.25, size: standsOut(one) ? 8 : 4, color: colourOf(one) })),
    notes: [...notes.filter(fits), ...numbers],
  });
}
