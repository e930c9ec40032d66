// Starts the report, which holds the whole run of every key.

await load(JSON.parse(byId("data").textContent));

function showNearest(x) {
  const distance = (one) => Math.max(one.span[0] - x, x - one.span[1], 0) * (standsOut(one) ? 1 : 3);
  const [nearest] = [...shown.key.incidents].sort((a, b) => distance(a) - distance(b));
  if (nearest) go(addressOf(shown.key, nearest));
}

const runChart = new Chart(byId("run"), RUN_LAYERS, { zoom: zoomTo, tap: showNearest });
const depthChart = byId("depth-chart") && new Chart(byId("depth-chart"), DEPTH_LAYERS);

const page = {
  live: false,
  everything: "the whole run",
  keyNames: () => Object.values(DATA.keys).map(({ name }) => name),
  keyNamed: (name) => Object.values(DATA.keys).find((key) => key.name === name || !name),
  noSuchKey: (name) => `The address names the key "${name}", which is not in this report.`,
  noSuchIncident: (number) => `The address names incident #${number}, which is not in this report.`,
  async show() {
    const before = shown.key;
    await showAddress();
    const { key, view, incident } = shown;
    drawRun(runChart, key, view, incident);
    if (depthChart && key !== before) {
      byId("depth-key").replaceChildren(...(key.name ? [" on ", nameOf(key.name)] : []));
      drawDepth(depthChart, key, await pointsFor(key, "depth", extentOf(key)));
    }
    await paint();
  },
};

connectControls();
drawPictures(DATA);
await follow();
if (location.hash.includes("=")) byId("viewer").scrollIntoView();
