// The address says what the charts show, by names and times, so it can be sent and outlasts the page:
//   #key=pump-1&incident=3&at=2024-03-01T08:00:00&sensor=flow&sensor=heat&from=...&to=...
// Each part may be left out. Without `incident`, it is the key's worst with that `sensor` and `kind`.

const addressText = (x) => placeText(x).replace(" ", "T");
const isView = (hash) => !hash || hash.includes("=");
const currentAddress = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : location.search);

function addressOf(key, incident) {
  const address = new URLSearchParams({ key: key.name, incident: incident?.number ?? "none" });
  if (incident && DATA.clocked) address.set("at", addressText(incident.span[0]));
  return address;
}

// A run with other rows or options numbers its incidents otherwise, so the time counts for more.
function incidentAt(key, address) {
  const [number, kind, sensor] = ["incident", "kind", "sensor"].map((name) => address.get(name));
  if (number === null) {
    const fits = (one) => (!kind || one.kind === kind) && (!sensor || one.sensors.some((own) => DATA.sensors[own] === sensor));
    return key.incidents.find((one) => standsOut(one) && fits(one) && (one.open || !page.live));
  }
  const [at, slack] = [parsePlace(address.get("at") ?? ""), 5 * stepOf(key)];
  const then = key.incidents.filter(({ span }) => Number.isNaN(at) || overlaps(span, [at - slack, at + slack]));
  return then.find((one) => one.number === +number) ?? (number === "none" || Number.isNaN(at) ? undefined : then[0]);
}

// What the address asks for. `missing` tells of the part of it that is not here.
function readAddress(address) {
  const named = address.has("key") ? page.keyNamed(address.get("key")) : DATA.keys[DATA.firstKey];
  const key = named ?? DATA.keys[DATA.firstKey];
  if (!named) return { ...readAddress(new URLSearchParams()), missing: page.noSuchKey(address.get("key")) };
  const incident = incidentAt(key, address);
  const chosen = address.getAll("sensor").map((name) => DATA.sensors.indexOf(name)).filter((sensor) => sensor >= 0);
  const first = DATA.sensors.slice(0, SENSORS_AT_FIRST).map((_, sensor) => sensor);
  const usual = [incident?.sensors, key.sensors, first].find((some) => some?.length) ?? [];
  const none = address.has("incident") && address.get("sensor") === "";
  const sensors = chosen.length || none ? chosen : [...new Set([...usual, ...DATA.context.slice(0, CONTEXT_AT_FIRST)])];

  const extent = extentOf(key);
  const place = (name) => ({ start: extent[0], end: extent[1] })[address.get(name)] ?? parsePlace(address.get(name) ?? "");
  const [from, to, at] = ["from", "to", "at"].map(place);
  const around = incident ?? (overlaps([at, at], extent) && { span: [at, at] });
  const view = from < to && overlaps([from, to], extent) ? [from, to] : around ? viewOf(key, around) : extent;
  const lost = !incident && +address.get("incident") > 0;
  return { key, incident, sensors, view, missing: lost ? page.noSuchIncident(address.get("incident")) : "" };
}

function go(address) {
  const hash = `#${address}`.replaceAll("%3A", ":");
  if (hash !== location.hash) history.pushState(null, "", hash);
  return follow();
}

// Changes some parts of the address, each to a list of values, and pins the key and the incident.
function amend(changes) {
  const address = addressOf(shown.key, shown.incident);
  for (const name of ["sensor", "from", "to"]) {
    for (const value of changes[name] ?? currentAddress().getAll(name)) address.append(name, value);
  }
  return go(address);
}

function follow() {
  byId("problem").textContent = "";
  shown.typing = false;
  return inTurn(page.show);
}

function connectAddress() {
  addEventListener("popstate", () => isView(location.hash) && follow());
  document.addEventListener("click", (event) => {
    const { target } = event;
    const inRow = getSelection().isCollapsed && !target.closest("details") && target.closest("tbody tr")?.querySelector("a");
    const link = target.closest("a") ?? inRow;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // A link within the page only scrolls, so that the address still says what the charts show.
    if (!isView(link.hash)) return byId(link.hash.slice(1)).scrollIntoView();
    go(new URLSearchParams(link.hash.slice(1))).then(() => {
      byId("viewer").scrollIntoView();
      byId("panels").focus({ preventScroll: true });
    });
  });
}
