// Reads the columns that packing.py wrote, and thins them to what a chart can show.

const byId = (id) => document.getElementById(id);
const DAY = 86_400_000;
// BINS has each bin's place on the axis, its length there, its first row and its number of rows.
let DATA, BINS, unpacked;

function inflate(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

async function unpack(column, base) {
  if (!column) return undefined;
  const numbers = JSON.parse(await inflate(column.text));
  const values = new Float64Array(numbers.length);
  const scale = 10 ** column.decimals;
  let total = 0;
  numbers.forEach((number, i) => {
    if (number === null) values[i] = NaN;
    else if (!column.relative) values[i] = number / scale;
    else values[i] = ((total += number) + (Math.round(base?.[i] * scale) || 0)) / scale;
  });
  return values;
}

async function unpackSeries(packed) {
  const [low, floor] = await Promise.all([unpack(packed.low), unpack(packed.floor)]);
  const [high, ceiling, expected] = await Promise.all([
    unpack(packed.high, low),
    unpack(packed.ceiling, floor),
    unpack(packed.expected ?? packed.threshold, floor),
  ]);
  return { low, high, floor, ceiling, expected };
}

// Takes in the page's data, or on the live page newer data.
async function load(data) {
  const bins = {};
  for (const [name, column] of Object.entries(data.columns.shared)) bins[name] = await unpack(column);
  for (const key of Object.values(data.keys)) key.incidents = [];
  data.incidents.forEach((incident, place) => data.keys[incident.key].incidents.push(Object.assign(incident, { place })));
  [DATA, BINS, unpacked] = [data, bins, new Map()];
}

// A sensor's columns, for all keys. Only those that are looked at are unpacked.
function seriesOf(sensor) {
  const packed = DATA.columns.sensors[sensor] ?? DATA.columns.depth;
  if (!unpacked.has(sensor)) unpacked.set(sensor, unpackSeries(packed));
  return unpacked.get(sensor);
}

// The first of a key's bins that starts at `x` or later.
function binAt(key, x) {
  let [low, high] = key.bins;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (BINS.x[middle] < x) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The usual distance between a key's rows.
function stepOf(key) {
  if (key.step) return key.step;
  const [first, stop] = key.bins;
  const steps = [];
  for (let i = first; i < stop - 1; i += Math.ceil((stop - first) / 1000)) {
    const step = (BINS.x[i + 1] - BINS.x[i]) / BINS.size[i];
    if (step > 0) steps.push(step);
  }
  return (key.step = steps.sort((a, b) => a - b)[Math.floor(steps.length * 0.75)] ?? 1);
}

// A key's whole run, but for a few times so far off that they would squeeze the rest.
function extentOf(key) {
  const [first, stop] = key.bins;
  if (first === stop) return [0, 1];
  const few = Math.floor((stop - first) / 100);
  const [early, late] = [BINS.x[first + few], BINS.x[stop - 1 - few]];
  const last = binAt(key, 2 * late - early + 1) - 1;
  const ends = key.incidents.filter((one) => one.kind === "silent").map((one) => one.span[1]);
  const start = BINS.x[binAt(key, 2 * early - late)];
  return [start, Math.max(BINS.x[last] + BINS.span[last], start + stepOf(key), ...ends)];
}

const ROWS_AROUND = 36;

// An incident with some rows on each side. Of one that is mostly gaps, the longest part between them.
function viewOf(key, { span, kind }) {
  const gaps = kind === "silent" ? [] : key.gaps.filter((gap) => gap[0] >= span[0] && gap[1] <= span[1]);
  const lengthOf = ([from, to]) => to - from;
  const withRows = gaps.reduce((left, gap) => left - lengthOf(gap), lengthOf(span));
  const cuts = gaps.filter((gap) => lengthOf(gap) > 2 * withRows).flat();
  const edges = [span[0], ...cuts.sort((a, b) => a - b), span[1]];
  const parts = edges.flatMap((edge, i) => (i % 2 ? [] : [[edge, edges[i + 1]]]));
  const [from, to] = parts.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a));
  const [first, last] = extentOf(key);
  const [margin, step] = [Math.max(ROWS_AROUND * stepOf(key), 0.75 * (to - from)), stepOf(key)];
  const end = Math.min(to + margin, Math.max(last, to) + margin / 20);
  // An incident may have begun before the first row that is here.
  return [Math.min(Math.max(from - margin, first - step), end - 2 * step), end];
}

const lower = (a, b) => (b < a || Number.isNaN(a) ? b : a);
const higher = (a, b) => (b > a || Number.isNaN(a) ? b : a);

// The bins within `view`, merged to about `most` points. `rangeAt` gives a bin's normal range.
function pointsOf(key, series, view, most, rangeAt) {
  const first = Math.max(binAt(key, view[0]) - 1, key.bins[0]);
  const stop = Math.min(binAt(key, view[1]) + 1, key.bins[1]);
  const width = stop - first > 2 * most ? (view[1] - view[0]) / most : 0;
  const gap = 10 * stepOf(key);
  const gapEnds = new Set(key.gaps.map((span) => span[1]));
  const points = [];
  let point;
  let blanks = 0;
  for (let i = first; i < stop; i++) {
    const [x, low, high] = [BINS.x[i], series.low[i], series.high[i]];
    if (Number.isNaN(low)) {
      blanks += BINS.size[i];
      continue;
    }
    const [expected, floor, ceiling] = rangeAt(i);
    if (point && x - point.x < width && !(gapEnds.has(x) && x - point.end > width / 2)) {
      point.low = Math.min(point.low, low);
      point.high = Math.max(point.high, high);
      point.floor = lower(point.floor, floor);
      point.ceiling = higher(point.ceiling, ceiling);
      point.size += BINS.size[i];
    } else {
      const afterGap = !point || blanks > 10 || gapEnds.has(x) || x - point.end > Math.max(gap, 2 * width);
      point = { x, low, high, expected, floor, ceiling, outside: NaN, afterGap, row: BINS.row[i], size: BINS.size[i] };
      points.push(point);
    }
    point.end = x + BINS.span[i];
    if (high > ceiling) point.outside = high;
    else if (low < floor) point.outside = low;
    blanks = 0;
  }
  return points;
}

// The model's own range or, if it gives none, the one that was derived around an incident.
async function rangeReader(series, sensor, key, incident) {
  const derived = incident?.ranges[sensor];
  if (!derived) {
    return (i) => [series.expected?.[i] ?? NaN, series.floor?.[i] ?? NaN, series.ceiling?.[i] ?? NaN];
  }
  const partner = derived.partner === null ? null : await seriesOf(derived.partner);
  const near = viewOf(key, incident);
  return (i) => {
    if (BINS.x[i] < near[0] || BINS.x[i] > near[1]) return [NaN, NaN, NaN];
    const [least, most] = derived.limits;
    const guides = partner ? [partner.low[i], partner.high[i]] : [0, 0];
    const [a, b] = guides.map((x) => derived.centre + derived.slope * Math.min(Math.max(x, least), most));
    return [(a + b) / 2, Math.min(a, b) - derived.below, Math.max(a, b) + derived.above];
  };
}
