// What the charts show, and the controls that change it.

const SENSORS_AT_FIRST = 3;
const shown = { key: null, incident: null, sensors: [], view: [0, 1], cursor: null, panels: [] };

for (const [code, key] of Object.entries(DATA.keys)) Object.assign(key, { code, incidents: [] });
DATA.incidents.forEach((incident, place) => {
  DATA.keys[incident.key]?.incidents.push(Object.assign(incident, { place }));
});

const accountOf = (incident) => byId(`account-${incident.place}`).content;

function show(key, incident, sensors) {
  const first = DATA.sensors.slice(0, SENSORS_AT_FIRST).map((_, sensor) => sensor);
  const wanted = [sensors, incident?.sensors, key.sensors, first].find((some) => some?.length);
  Object.assign(shown, { key, incident, sensors: [...wanted], cursor: null });
  const whole = element("h3", {}, key.name ? nameOf(key.name) : "", key.name ? ": the whole run" : "The whole run");
  byId("subject").replaceChildren(incident ? accountOf(incident).cloneNode(true) : whole);
  byId("depth-key")?.replaceChildren(...(key.name ? [" on ", nameOf(key.name)] : []));
  byId("key").value = key.code;
  const options = [...key.incidents].sort((a, b) => a.number - b.number).map((one) => {
    const text = `${accountOf(one).querySelector("h3").textContent}${one.standsOut ? "" : " (stray)"}`;
    return new Option(text, one.place);
  });
  byId("incident").replaceChildren(new Option("None: the whole run", ""), ...options);
  byId("incident").value = incident?.place ?? "";
  for (const row of document.querySelectorAll("tbody tr")) {
    row.ariaCurrent = [`#key-${key.code}`, `#incident-${incident?.place}`].includes(row.querySelector("a").hash);
  }
  for (const input of byId("sensors").querySelectorAll("input")) input.checked = wanted.includes(+input.value);
  const margin = incident ? Math.max(2 * stepOf(key), (incident.view[1] - incident.view[0]) / 100) : 0;
  return look(incident ? [incident.view[0] - margin, incident.view[1] + margin] : extentOf(key));
}

function showKey(key) {
  return show(key, key.incidents.find((one) => one.standsOut));
}

const runChart = new Chart(byId("run"), RUN_LAYERS, { zoom: zoomTo, tap: showNearest });
const depthChart = byId("depth-chart") && new Chart(byId("depth-chart"), DEPTH_LAYERS);
const allCharts = () => [runChart, ...shown.panels.map(({ chart }) => chart), ...(depthChart ? [depthChart] : [])];

function showNearest(x) {
  const distance = ({ span, standsOut }) => Math.max(span[0] - x, x - span[1], 0) * (standsOut ? 1 : 3);
  const [nearest] = [...shown.key.incidents].sort((a, b) => distance(a) - distance(b));
  if (nearest) show(shown.key, nearest);
}

let looking = Promise.resolve();

// Draws `view`. Looks take turns, and each draws the latest state.
function look(view = shown.view) {
  shown.view = view;
  byId("viewer").ariaBusy = true;
  const mine = (looking = looking.then(async () => {
    if (mine === looking) await draw({ ...shown }).catch(reportError);
    if (mine === looking) byId("viewer").ariaBusy = false;
  }));
}

async function pointsFor(key, sensor, view, incident) {
  const series = await seriesOf(sensor);
  const most = Math.max(byId("panels").clientWidth, 700);
  return pointsOf(key, series, view, most, await rangeReader(series, sensor, incident));
}

function addPanel() {
  const [heading, holder, tip] = [element("h4"), element("div", { className: "chart" }), element("p", { className: "tip" })];
  const line = element("div", { className: "cursor", hidden: true });
  const frame = element("div", { className: "panel" }, heading, element("div", {}, holder, line, tip));
  byId("panels").append(frame);
  shown.panels.push({ frame, heading, tip, line, chart: new Chart(holder, SENSOR_LAYERS, { zoom: zoomTo, point: pointAt, tap: pointAt }) });
}

let depthDrawnFor;

async function draw({ key, view, incident, sensors, panels }) {
  const allPoints = await Promise.all(sensors.map((sensor) => pointsFor(key, sensor, view, incident)));
  while (panels.length < sensors.length) addPanel();
  for (const { chart, frame } of panels.splice(sensors.length)) {
    chart.view.remove();
    frame.remove();
  }
  drawRun(runChart, key, view);
  panels.forEach((panel, place) => {
    const points = allPoints[place].filter((point) => point.end >= view[0] && point.x <= view[1]);
    Object.assign(panel, { name: DATA.sensors[sensors[place]], points });
    const partner = DATA.sensors[incident?.ranges[sensors[place]]?.partner];
    const note = !points.length ? ["has no reading here"] : partner === undefined ? [] : ["expected from ", nameOf(partner)];
    panel.heading.replaceChildren(nameOf(panel.name), " ", element("span", { className: "note" }, ...note));
    drawSensor(panel.chart, sensors[place], key, allPoints[place], view, incident);
  });
  pointAt(null);
  const unit = DATA.clocked && stepOf(key) >= 1000 ? 1000 : 1;
  [byId("from").value, byId("to").value] = view.map((x) => placeText(Math.round(x / unit) * unit));
  byId("to").setCustomValidity("");
  byId("resolution").textContent = resolutionText(panels.flatMap(({ points }) => points).reduce((most, { size }) => Math.max(most, size), 0));
  if (depthChart && depthDrawnFor !== key) drawDepth(depthChart, (depthDrawnFor = key), await pointsFor(key, "depth", extentOf(key)));
  for (const chart of allCharts()) if (!chart.view) await chart.attach();
  await Promise.all(allCharts().map(({ view }) => view.ready));
}

function resolutionText(widest) {
  if (widest <= 1) return widest ? "Every row is drawn." : "";
  const { key, view } = shown;
  const sizes = BINS.size.subarray(Math.max(binAt(key, view[0]) - 1, key.bins[0]), binAt(key, view[1]));
  const kept = sizes.reduce((a, b) => Math.max(a, b), 1);
  const limit = kept > 1 ? `Away from incidents, the page keeps one point for up to ${numberText(kept)} rows.` : "Zoom in for every row.";
  return `A point spans the lowest and highest of up to ${numberText(widest)} rows. ${limit}`;
}

// Shows `view`, moved into the run and no narrower than a few rows.
function zoomTo([from, to]) {
  const [first, last] = extentOf(shown.key);
  const width = Math.min(Math.max(to - from, 2 * stepOf(shown.key)), last - first);
  const start = Math.min(Math.max((from + to - width) / 2, first), last - width);
  return look([start, start + width]);
}

function zoom(factor) {
  const [from, to] = shown.view;
  const inView = (x) => x >= from && x <= to;
  const centre = [shown.cursor ?? NaN, shown.incident?.span[0]].find(inView) ?? (from + to) / 2;
  return zoomTo([from, to].map((x) => centre + (x - centre) * factor));
}

function move(share) {
  return zoomTo(shown.view.map((x) => x + share * (shown.view[1] - shown.view[0])));
}
