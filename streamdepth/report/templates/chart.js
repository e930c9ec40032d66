// Draws with BokehJS. Its axes would read `$$` as a formula, so names are set as text in the page.

const COLOURS = { reading: "#1f5591", range: "#2e9e5b", expected: "#1b5e3a", alert: "#c62828", grey: "#667080", threshold: "#b36b00", maintenance: "#7b52c7", note: "#434b57" };
const STATE_COLOURS = ["#bcd7f2", "#f6dfae", "#c7e6c9", "#e0d0f0", "#b9e4e4", "#e6d5c3", "#f3cfe3", "#dde6ad"];
const FEW_POINTS = 60; // These get a dot each.
const FONT = "system-ui, sans-serif";
Bokeh.logger.set_level("warn");
const TOUCH = matchMedia("(pointer: coarse)").matches;

const COLOUR = { field: "color" };
const EDGES = Object.fromEntries(["left", "right", "bottom", "top"].map((field) => [field, { field }]));

// Each layer's glyph and looks, from the back to the front.
const LAYERS = {
  gaps: ["quad", { ...EDGES, fill_color: "#f6f7f9", line_color: COLOUR, line_dash: { value: [3, 3] } }],
  boxes: ["quad", { ...EDGES, color: COLOUR }],
  regions: ["patches", { color: COLOURS.reading, fill_alpha: 0.13, line_alpha: 0.8 }],
  range: ["patches", { color: COLOURS.range, fill_alpha: 0.22, line_alpha: 0.4 }],
  expected: ["multi_line", { color: COLOURS.expected, line_dash: { value: [2, 2] } }],
  extremes: ["patches", { color: COLOUR, fill_alpha: 0.6, line_join: "round" }],
  reading: ["multi_line", { color: COLOUR, line_width: 1.4, line_join: "round" }],
  outside: ["multi_line", { color: COLOURS.alert, line_width: 1.8, line_join: "round" }],
  threshold: ["multi_line", { color: COLOURS.threshold, line_width: 1.5 }],
  dots: ["scatter", { size: { field: "size" }, fill_color: COLOUR, line_color: null }],
  notes: ["text", { text: { field: "text" }, text_color: COLOUR, text_baseline: "middle", text_font: FONT, text_font_size: "11px", text_align: "center" }],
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

const CHARTS = new Set();

class Chart {
  // `on` may have `zoom`, given the range that was dragged over, and `point` and `tap`, given an x.
  // The x axis is of "time", "rows" or "numbers".
  constructor(holder, layers, on = {}, axis = DATA.clocked ? "time" : "rows") {
    Object.assign(this, { holder, axis });
    CHARTS.add(this);
    this.figure = Bokeh.Plotting.figure({
      x_axis_type: axis === "time" ? "datetime" : "linear",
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
    [this.xAxis, this.yAxis, this.xGrid, this.yGrid] = [figure.below[0], figure.left[0], ...figure.center];
    for (const axis of [this.xAxis, this.yAxis]) {
      axis.setv({ axis_line_color: "#b5bcc6", major_tick_line_color: "#b5bcc6", minor_tick_line_color: null, major_tick_in: 0 });
      axis.setv({ major_label_text_font: FONT, major_label_text_color: "#566070", major_label_policy: new Bokeh.NoOverlap() });
    }
    for (const grid of figure.center) grid.grid_line_color = "#eceef1";
    if (this.axis !== "numbers") this.xAxis.formatter = this.axis === "time" ? timeFormatter() : new Bokeh.NumeralTickFormatter({ format: "0,0" });
    if (this.axis === "rows") this.xAxis.ticker.min_interval = 1;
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

  remove() {
    CHARTS.delete(this);
    this.view?.model.document.clear();
    this.view?.remove();
  }

  // Puts these texts on an axis, by their places, instead of numbers.
  label(axis, texts) {
    axis.setv({ ticker: new Bokeh.FixedTicker({ ticks: [...texts.keys()] }), major_label_overrides: texts });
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
    this.figure.setv({ width, height: this.holder.clientHeight });
    this.xAxis.ticker.desired_num_ticks = Math.max(Math.floor(width / 130), 3);
  }

  // A browser that is about to print does not wait for the next frame.
  paintNow(width) {
    this.fit(width);
    this.view?.invalidate_layout();
    this.view?.repaint();
  }
}
