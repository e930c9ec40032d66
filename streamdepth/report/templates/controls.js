// Connects the controls of the charts. Each changes the address, and the charts follow that.

function connectChoosers() {
  byId("key").onchange = ({ target }) => go(new URLSearchParams({ key: target.value }));
  byId("incident").onchange = ({ target }) => go(addressOf(shown.key, DATA.incidents[target.value]));
  byId("sensors").onchange = ({ target }) => {
    const others = shown.sensors.filter((sensor) => sensor !== +target.value);
    const names = (target.checked ? [+target.value, ...others] : others).map((sensor) => DATA.sensors[sensor]);
    amend({ sensor: names.length ? names : [""] });
  };
  byId("search").oninput = ({ target }) => {
    for (const label of byId("sensors").children) label.hidden = !label.textContent.toLowerCase().includes(target.value.toLowerCase());
  };
}

// Shows the times that were typed, or says why it cannot.
function showTyped() {
  const from = parsePlace(byId("from").value, shown.view[0]);
  const to = parsePlace(byId("to").value, from);
  const [first, last] = extentOf(shown.key);
  const whole = `The readings here run from ${placeText(first)} to ${placeText(last)}.`;
  const say = (text) => (byId("problem").textContent = text);
  const unread = [from, to].findIndex(Number.isNaN);
  if (unread >= 0) {
    const example = DATA.clocked ? `a time such as ${placeText(first).slice(0, 16)}` : "a row's number";
    return say(`Cannot read "${byId(unread ? "to" : "from").value}": expected ${example}.`);
  }
  if (from >= to) return say(`Expected the earlier ${DATA.clocked ? "time" : "row"} first. ${whole}`);
  if (to < first || from > last) return say(`There is nothing from ${placeText(from)} to ${placeText(to)}. ${whole}`);
  zoomTo([Math.max(from, first), Math.min(to, last)]);
  if (Math.max(first - from, to - last) > (last - first) / 10) say(whole);
}

function connectWindow() {
  byId("zoom-in").onclick = () => zoom(0.5);
  byId("zoom-out").onclick = () => zoom(2);
  byId("earlier").onclick = () => move(-0.5);
  byId("later").onclick = () => move(0.5);
  byId("whole").onclick = () => amend({ from: ["start"], to: ["end"] });
  byId("window").oninput = () => (shown.typing = true);
  byId("window").onsubmit = (event) => {
    event.preventDefault();
    showTyped();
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

const PRINT_WIDTH = 680; // A4, less the margins

function connectScreen() {
  for (const name of ["resize", "afterprint"]) {
    addEventListener(name, () => CHARTS.forEach((chart) => chart.fit(chart.holder.clientWidth)));
  }
  addEventListener("beforeprint", () => {
    pointAt(null);
    CHARTS.forEach((chart) => chart.paintNow(chart.axis === "numbers" ? PRINT_WIDTH / 2 - 20 : PRINT_WIDTH));
  });
}

function connectControls() {
  connectChoosers();
  connectWindow();
  connectScreen();
  connectAddress();
  connectTables();
}
