// Draws with BokehJS. It is given numbers and times only: names are set as text in the page.

const COLOURS = { reading: "#1f5591", range: "#2e9e5b", expected: "#1b5e3a", alert: "#c62828", grey: "#667080", threshold: "#b36b00" };
const FEW_POINTS = 60; // These get a dot each.
const FONT = "system-ui, sans-serif";
Bokeh.logger.set_level("warn");
const TOUCH = matchMedia("(pointer: coarse)").matches;

// Each layer's glyph and looks, from the back to the front.
const LAYERS = {
  boxes: ["quad", { left: { field: "left" }, right: { field: "right" }, bottom: { field: "bottom" }, top: { field: "top" }, color: { field: "color" } }],
  range: ["patches", { color: COLOURS.range, fill_alpha: 0.22, line_alpha: 0.4 }],
  expected: ["multi_line", { color: COLOURS.expected, line_dash: { value: [2, 2] } }],
  extremes: ["patches", { color: COLOURS.reading, fill_alpha: 0.6, line_join: "round" }],
  reading: ["multi_line", { color: COLOURS.reading, line_width: 1.4, line_join: "round" }],
  outside: ["multi_line", { color: COLOURS.alert, line_width: 1.8, line_join: "round" }],
  threshold: ["multi_line", { color: COLOURS.threshold, line_width: 1.5 }],
  dots: ["scatter", { size: { field: "size" }, fill_color: { field: "color" }, line_color: null }],
  numbers: ["text", { text: { field: "text" }, text_color: { field: "color" }, text_font: FONT, text_font_size: "11px", text_align: "center" }],
};
const FIELDS = ["x", "y", "xs", "ys", "left", "right", "bottom", "top", "color", "size", "text"];
const columns = (items) => Object.fromEntries(FIELDS.map((name) => [name, items.map((item) => item[name] ?? 0)]));

function timeFormatter() {
  const formats = (time, days, months) => ({
    ...Object.fromEntries(["microseconds", "milliseconds", "seconds", "minsec", "minutes", "hourmin", "hours"].map((unit) => [unit, time(unit)])),
    days,
    months,
    years: months && "%Y",
  });
  const clock = (unit) => (/^mi(cro|lli)/.test(unit) ? "%M:%S.%3N" : /sec/.test(unit) ? "%H:%M:%S" : "%H:%M");
  const context = new Bokeh.DatetimeTickFormatter({ ...formats(() => "%Y-%m-%d", "%Y", ""), boundary_scaling: false });
  return new Bokeh.DatetimeTickFormatter({ ...formats(clock, "%d %b", "%b %Y"), context });
}

class Chart {
  // `on` may have `zoom`, given the range that was dragged over, and `point` and `tap`, given an x.
  constructor(holder, layers, on = {}) {
    this.holder = holder;
    this.figure = Bokeh.Plotting.figure({
      x_axis_type: DATA.clocked ? "datetime" : "linear",
      x_range: [0, 1],
      y_range: [0, 1],
      width: holder.clientWidth,
      height: holder.clientHeight,
      tools: [],
      toolbar_location: null,
      context_menu: null,
      outline_line_color: null,
      min_border_left: 54,
      min_border_right: 26,
      output_backend: "svg",
    });
    this.sources = {};
    for (const name of layers) {
      const [glyph, looks] = LAYERS[name];
      this.sources[name] = new Bokeh.ColumnDataSource({ data: columns([]) });
      this.figure[glyph]({ ...looks, source: this.sources[name], name });
    }
    this.#style();
    this.#listen(on);
  }

  #style() {
    const { figure } = this;
    [this.xAxis, this.yAxis] = [figure.below[0], figure.left[0]];
    for (const axis of [this.xAxis, this.yAxis]) {
      axis.setv({ axis_line_color: "#b5bcc6", major_tick_line_color: "#b5bcc6", minor_tick_line_color: null, major_tick_in: 0 });
      axis.setv({ major_label_text_font: FONT, major_label_text_color: "#566070", major_label_policy: new Bokeh.NoOverlap() });
    }
    for (const grid of figure.center) grid.grid_line_color = "#eceef1";
    this.xAxis.formatter = DATA.clocked ? timeFormatter() : new Bokeh.NumeralTickFormatter({ format: "0,0" });
    if (!DATA.clocked) this.xAxis.ticker.min_interval = 1;
    this.yAxis.ticker.desired_num_ticks = 4;
    this.yFormats = [new Bokeh.NumeralTickFormatter({ format: "0,0.[000000]" }), new Bokeh.BasicTickFormatter()];
  }

  #listen({ zoom, point, tap }) {
    const { figure } = this;
    if (zoom && !TOUCH) {
      figure.add_tools(new Bokeh.BoxSelectTool({ dimensions: "width", renderers: [] }));
      figure.on_event("selectiongeometry", ({ geometry, final }) => final && zoom([geometry.x0, geometry.x1].sort((a, b) => a - b)));
    }
    if (point) figure.on_event("mousemove", ({ x }) => point(x));
    if (tap) figure.on_event("tap", ({ x }) => tap(x));
  }

  async attach() {
    this.view = await Bokeh.Plotting.show(this.figure, this.holder);
  }

  draw(view, [bottom, top], layers) {
    for (const [name, source] of Object.entries(this.sources)) {
      source.data = columns((layers[name] ?? []).map((item) => ({ bottom, top, ...item })));
    }
    this.figure.x_range.setv({ start: view[0], end: view[1] });
    this.figure.y_range.setv({ start: bottom, end: top });
    this.yAxis.formatter = this.yFormats[+(top - bottom < 1e-4 || Math.max(top, -bottom) >= 1e7)];
    this.fit(this.holder.clientWidth);
  }

  pixelOf(x) {
    return this.view.frame.x_scale.compute(x);
  }

  fit(width) {
    this.figure.width = width;
    this.xAxis.ticker.desired_num_ticks = Math.max(Math.floor(width / 130), 3);
  }

  // A browser that is about to print does not wait for the next frame.
  paintNow(width) {
    this.fit(width);
    this.view?.invalidate_layout();
    this.view?.repaint();
  }
}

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
const warmUpBox = (key) => (key.warmUp ? [box(key.warmUp, `${COLOURS.grey}22`)] : []);

function readingLayers(points) {
  const merged = points.some((point) => point.low !== point.high);
  const lone = (point, i) => point.afterGap && (points[i + 1]?.afterGap ?? true);
  const dotted = points.length > FEW_POINTS ? points.filter(lone) : points;
  return {
    ...(merged ? { extremes: shapes(points, "high", "low") } : { reading: shapes(points, "high") }),
    dots: dotted.map(({ x, high }) => ({ x, y: high, size: 5, color: COLOURS.reading })),
  };
}

const SENSOR_LAYERS = ["boxes", "range", "expected", "extremes", "reading", "outside", "dots"];

function drawSensor(chart, sensor, key, points, view, current) {
  const half = stepOf(key) / 2;
  const shaded = key.incidents
    .filter((one) => one === current || (one.standsOut && one.sensors.includes(sensor)))
    .filter(({ span }) => span[1] >= view[0] && span[0] <= view[1]);
  const boxes = shaded.map((one) => box([one.span[0] - half, one.span[1] + half], COLOURS.alert + (one === current ? "22" : "10")));
  const inIncident = (point) => shaded.some(({ span }) => point.end >= span[0] && point.x <= span[1]);
  const outside = shapes(points.map((point) => (inIncident(point) ? point : { outside: NaN })), "outside");
  const layers = readingLayers(points);
  for (const { xs, ys } of outside.filter(({ xs }) => xs.length < 3 || points.length <= FEW_POINTS)) {
    layers.dots.push(...xs.map((x, i) => ({ x, y: ys[i], size: outside.length > 20 ? 3.5 : 6, color: COLOURS.alert })));
  }
  chart.draw(view, heightOf(points, ["low", "high", "floor", "ceiling"]), {
    ...layers,
    boxes: [...warmUpBox(key), ...boxes],
    range: shapes(points, "ceiling", "floor"),
    expected: shapes(points, "expected"),
    outside,
  });
}

const DEPTH_LAYERS = ["boxes", "extremes", "reading", "threshold", "dots"];

function drawDepth(chart, key, points) {
  const layers = { ...readingLayers(points), boxes: warmUpBox(key), threshold: shapes(points, "expected") };
  chart.draw(extentOf(key), [0, heightOf(points, ["high", "expected"])[1]], layers);
}

const RUN_LAYERS = ["boxes", "dots", "numbers"];

// A key's whole run: a mark for each incident, and a frame around what the charts show.
function drawRun(chart, key, view) {
  const extent = extentOf(key);
  const pixel = (extent[1] - extent[0]) / Math.min(chart.holder.clientWidth - 80, 600);
  const faults = key.incidents.filter((one) => one.standsOut);
  const numbers = [];
  const colourOf = ({ outage }) => (outage ? COLOURS.threshold : COLOURS.alert);
  for (const one of faults) {
    const { span, number } = one;
    const x = Math.min(Math.max(span[0], extent[0] + 16 * pixel), extent[1] - 16 * pixel);
    if (numbers.every((other) => Math.abs(other.x - x) > 36 * pixel)) numbers.push({ x, y: 0.45, text: `#${number}`, color: colourOf(one) });
  }
  const mark = (one) => ({ x: one.span[0], y: 0.25, size: one.standsOut ? 8 : 4, color: one.standsOut ? colourOf(one) : `${COLOURS.grey}88` });
  chart.yAxis.visible = chart.figure.center[1].visible = false;
  chart.draw(extent, [0, 1], {
    boxes: [
      ...warmUpBox(key),
      box(view, `${COLOURS.reading}1e`),
      ...faults.map((one) => ({ ...box(one.span, `${colourOf(one)}55`), bottom: 0.19, top: 0.31 })),
    ],
    dots: [...key.incidents].reverse().map(mark),
    numbers,
  });
}
