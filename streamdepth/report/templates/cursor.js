// Reading values, by pointer or by keyboard.

// Every place in view at which some sensor has a point, in order.
function cursorStops() {
  return [...new Set(shown.panels.flatMap(({ points }) => points.map(({ x }) => x)))].sort((a, b) => a - b);
}

// Puts the cursor on the point nearest to `x`, or hides it, and returns what each sensor read.
function pointAt(x) {
  const stops = Number.isFinite(x) ? cursorStops() : [];
  const at = stops.length ? stops.reduce((a, b) => (Math.abs(b - x) < Math.abs(a - x) ? b : a)) : null;
  shown.cursor = at ?? shown.cursor;
  shown.pointing = at !== null;
  return shown.panels.map(({ chart, sensor, points, tip, line }) => {
    const point = points.find((one) => one.x <= at && at <= one.end);
    const lines = at === null ? [] : point ? describe(point, sensor) : [placeText(at), "no reading"];
    line.hidden = at === null || !chart.view;
    if (!line.hidden) line.style.left = `${chart.pixelOf(at)}px`;
    tip.replaceChildren(...lines.map((text) => element("span", {}, text)));
    return `${DATA.sensors[sensor]}: ${lines.join("; ")}.`;
  });
}

// Moves the cursor by `steps` points. Its first stop is the incident's start.
function step(steps) {
  const stops = cursorStops();
  const from = stops.findIndex((x) => x >= (shown.cursor ?? shown.incident?.span[0] ?? -Infinity));
  const to = shown.cursor === null && Number.isFinite(steps) ? from : from + steps;
  if (stops.length) byId("readout").textContent = pointAt(stops[Math.min(Math.max(to, 0), stops.length - 1)]).join(" ");
}
