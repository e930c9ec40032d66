// Connects the controls, the links and the tables, and shows the first view.

function connectChoosers() {
  const keys = Object.values(DATA.keys).sort((a, b) => COLLATOR.compare(a.name, b.name));
  byId("key").append(...keys.map((key) => new Option(key.name, key.code)));
  byId("key").onchange = ({ target }) => showKey(DATA.keys[target.value]);
  byId("incident").onchange = ({ target }) => show(shown.key, DATA.incidents[target.value]);
  const labels = DATA.sensors.map((name, value) =>
    element("label", {}, element("input", { type: "checkbox", value }), nameOf(name)),
  );
  byId("sensors").append(...labels);
  byId("sensors").onchange = ({ target }) => {
    const others = shown.sensors.filter((sensor) => sensor !== +target.value);
    shown.sensors = target.checked ? [+target.value, ...others] : others;
    look();
  };
  byId("search").hidden = labels.length < 12;
  byId("search").oninput = ({ target }) => {
    for (const label of labels) label.hidden = !label.textContent.toLowerCase().includes(target.value.toLowerCase());
  };
}

function connectWindow() {
  byId("zoom-in").onclick = () => zoom(0.5);
  byId("zoom-out").onclick = () => zoom(2);
  byId("earlier").onclick = () => move(-0.5);
  byId("later").onclick = () => move(0.5);
  byId("whole").onclick = () => look(extentOf(shown.key));
  byId("window").oninput = () => byId("to").setCustomValidity("");
  byId("window").onsubmit = (event) => {
    event.preventDefault();
    const view = [byId("from"), byId("to")].map((input) => parsePlace(input.value));
    if (view[0] < view[1]) return zoomTo(view);
    const example = DATA.clocked ? "times such as 2024-03-01 14:30" : "row numbers";
    byId("to").setCustomValidity(`Expected two ${example}, the earlier one first.`);
    byId("to").reportValidity();
  };
  byId("panels").onmouseleave = () => pointAt(null);
  byId("panels").onkeydown = (event) => {
    const action = {
      ArrowLeft: () => (event.shiftKey ? move(-0.5) : step(-1)),
      ArrowRight: () => (event.shiftKey ? move(0.5) : step(1)),
      Home: () => step(-Infinity),
      End: () => step(Infinity),
      "+": () => zoom(0.5),
      "=": () => zoom(0.5),
      "-": () => zoom(2),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
}

// Shows the key or incident that the address names, if it names one.
function follow(hash) {
  const [, kind, place] = hash.match(/^#(key|incident)-(\d+)$/) ?? [];
  const incident = kind === "incident" ? DATA.incidents[place] : undefined;
  const key = DATA.keys[incident?.key ?? (kind === "key" && place)];
  if (!key) return false;
  if (incident) show(key, incident);
  else showKey(key);
  byId("viewer").scrollIntoView();
  byId("panels").focus({ preventScroll: true });
  return true;
}

function connectLinks() {
  addEventListener("hashchange", () => follow(location.hash));
  document.addEventListener("click", ({ target }) => {
    const link = target.closest("a") ?? (getSelection().isCollapsed && target.closest("tbody tr")?.querySelector("a"));
    if (!link) return;
    if (link.hash === location.hash) follow(link.hash);
    else if (!target.closest("a")) location.hash = link.hash;
  });
}

function connectTable(table) {
  const headings = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  headings.forEach((heading, column) => {
    heading.onclick = () => {
      const [usual, other] = heading.matches(".number") ? ["descending", "ascending"] : ["ascending", "descending"];
      const order = heading.ariaSort === usual ? other : usual;
      for (const one of headings) one.ariaSort = one === heading ? order : null;
      const compare = (a, b) =>
        "order" in a.dataset ? a.dataset.order - b.dataset.order : COLLATOR.compare(a.textContent, b.textContent);
      const sign = order === "ascending" ? 1 : -1;
      body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
    };
  });
  table.parentElement.querySelector(".unfold button")?.addEventListener("click", () => {
    const next = [...body.rows].find((row) => !row.offsetHeight);
    table.parentElement.classList.remove("folded");
    next.querySelector("a").focus();
  });
}

const PRINT_WIDTH = 680; // A4, less the margins
const COLLATOR = new Intl.Collator("en", { numeric: true });
document.querySelectorAll("table").forEach(connectTable);
connectChoosers();
connectWindow();
connectLinks();
if (!follow(location.hash)) showKey(DATA.keys[DATA.firstKey]);
for (const name of ["resize", "afterprint"]) {
  addEventListener(name, () => allCharts().forEach((chart) => chart.fit(chart.holder.clientWidth)));
}
addEventListener("beforeprint", () => {
  pointAt(null);
  allCharts().forEach((chart) => chart.paintNow(PRINT_WIDTH));
});
