// Draws what the address asks for. `page` is defined by report.js or live.js.

const [SENSORS_AT_FIRST, CONTEXT_AT_FIRST] = [3, 2];
const shown = { key: null, incident: null, sensors: [], view: [0, 1], cursor: null, pointing: false, typing: false, panels: [] };
const accountOf = (incident) => byId("accounts").children[incident.place].content;

let turns = Promise.resolve();

// Drawing takes several steps, and must see the same data throughout.
function inTurn(task) {
  byId("viewer").ariaBusy = true;
  const mine = (turns = turns.then(async () => {
    await task().catch(reportError);
    if (mine === turns) byId("viewer").ariaBusy = false;
  }));
  return mine;
}

// Fills in a list only if it has changed, since that closes it under the reader's hand.
function fill(holder, items, make) {
  const content = JSON.stringify(items);
  if (holder.content !== content) holder.replaceChildren(...items.map(make));
  holder.content = content;
}

function showChoosers({ key, incident, sensors }) {
  const names = [...new Set([key.name, ...page.keyNames()])].sort(COLLATOR.compare);
  fill(byId("key"), names, (name) => new Option(name || "(no key)", name));
  const titleOf = (one) => accountOf(one).querySelector("h3").textContent + (standsOut(one) ? "" : " (stray)");
  const incidents = [...key.incidents].sort((a, b) => a.number - b.number).map((one) => [titleOf(one), one.place]);
  fill(byId("incident"), [[`None: ${page.everything}`, ""], ...incidents], (option) => new Option(...option));
  for (const [id, value, needed] of [["key", key.name, names.join("")], ["incident", String(incident?.place ?? ""), incidents.length]]) {
    if (byId(id).value !== value) byId(id).value = value;
    byId(id).parentElement.hidden = !needed;
  }
  fill(byId("sensors"), DATA.sensors, (name, value) => element("label", {}, element("input", { type: "checkbox", value }), nameOf(name)));
  for (const input of byId("sensors").querySelectorAll("input")) input.checked = sensors.includes(+input.value);
  byId("search").hidden = DATA.sensors.length < 12;
}

async function showAddress() {
  const { missing, ...wanted } = readAddress(currentAddress());
  const { key, incident, view } = wanted;
  const same = key.name === shown.key?.name && incident?.number === shown.incident?.number;
  Object.assign(shown, wanted, same ? {} : { cursor: null, pointing: false });
  byId("missing").textContent = missing;
  const whole = element("h3", {}, ...(key.name ? [nameOf(key.name), `: ${page.everything}`] : [page.everything.replace("t", "T")]));
  byId("subject").replaceChildren(incident ? accountOf(incident).cloneNode(true) : whole);
  showChoosers(shown);
  markRows(shown);
  for (const kind of ["warmUps", "maintenance", "gaps"]) byId(`legend-${kind}`).hidden = !key[kind].length;
  if (!shown.typing) [byId("from").value, byId("to").value] = view.map((x) => placeText(rounded(x)));
  await drawPanels(shown);
}

async function pointsFor(key, sensor, view, incident) {
  const series = await seriesOf(sensor);
  const most = Math.max(byId("panels").clientWidth, 700);
  return pointsOf(key, series, view, most, await rangeReader(series, sensor, key, incident));
}

function addPanel() {
  const [heading, holder, tip] = [element("h4"), element("div", { className: "chart" }), element("p", { className: "tip" })];
  const line = element("div", { className: "cursor", hidden: true });
  const frame = element("div", { className: "panel" }, element("header", {}, heading, tip), element("div", {}, holder, line));
  byId("panels").append(frame);
  shown.panels.push({ frame, heading, tip, line, chart: new Chart(holder, SENSOR_LAYERS, { zoom: zoomTo, point: pointAt, tap: pointAt }) });
}

function removePanels(first) {
  for (const { chart, frame } of shown.panels.splice(first)) {
    chart.remove();
    frame.remove();
  }
}

async function drawPanels({ key, view, incident, sensors, panels }) {
  const allPoints = await Promise.all(sensors.map((sensor) => pointsFor(key, sensor, view, incident)));
  const sameAxis = panels.every(({ chart }) => (chart.axis === "time") === DATA.clocked);
  removePanels(sameAxis ? sensors.length : 0);
  while (panels.length < sensors.length) addPanel();
  panels.forEach((panel, place) => {
    const [sensor, points] = [sensors[place], allPoints[place].filter((point) => overlaps([point.x, point.end], view))];
    Object.assign(panel, { sensor, points });
    const partner = DATA.sensors[incident?.ranges[sensor]?.partner];
    const role = DATA.context.includes(sensor) ? ["context"] : partner === undefined ? [] : ["expected from ", nameOf(partner)];
    const note = element("span", { className: "note" }, ...(points.length ? role : ["has no reading here"]));
    panel.heading.replaceChildren(nameOf(DATA.sensors[sensor]), " ", note);
    panel.frame.classList.toggle("states", DATA.stateSensors.includes(sensor));
    drawSensor(panel.chart, sensor, key, allPoints[place], view, incident);
  });
  byId("resolution").textContent = resolutionText(panels.flatMap(({ points }) => points).reduce((most, { size }) => Math.max(most, size), 0));
}

async function paint() {
  for (const chart of CHARTS) if (!chart.view) await chart.attach();
  await Promise.all([...CHARTS].map(({ view }) => view.ready));
  pointAt(shown.pointing && overlaps([shown.cursor, shown.cursor], shown.view) ? shown.cursor : null);
}

function resolutionText(widest) {
  if (widest <= 1) return widest ? "Every row is drawn." : "";
  const { key, view } = shown;
  const sizes = BINS.size.subarray(Math.max(binAt(key, view[0]) - 1, key.bins[0]), binAt(key, view[1]));
  const kept = sizes.reduce((a, b) => Math.max(a, b), 1);
  const limit = kept > 1 ? `Away from incidents, the page keeps one point for up to ${numberText(kept)} rows.` : "Zoom in for every row.";
  return `A point spans the lowest and highest of up to ${numberText(widest)} rows. ${limit}`;
}

function rounded(x) {
  const unit = DATA.clocked && stepOf(shown.key) >= 1000 ? 1000 : 1;
  return Math.round(x / unit) * unit;
}

// Shows `view`, moved into the run and no narrower than a few rows.
function zoomTo([from, to]) {
  const [first, last] = extentOf(shown.key);
  const width = Math.min(Math.max(to - from, 2 * stepOf(shown.key)), last - first);
  const start = Math.min(Math.max((from + to - width) / 2, first), last - width);
  const [early, late] = [start, start + width].map((x) => [addressText(rounded(x))]);
  return amend({ from: early, to: late });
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
