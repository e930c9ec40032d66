// Starts the live page, which holds one key's recent rows and keeps asking for the newest.

const [REFRESH_MS, PATIENCE_MS, TYPING_MS] = [5000, 20_000, 300];
let askedKey; // the key that the data was asked for
let answeredAt = new Date();

// Puts a newer part of the page in the place of the old, and keeps the reader's place in it.
function renew(newer) {
  const part = byId(newer.id);
  if (part.source === newer.innerHTML) return;
  part.source = newer.innerHTML;
  const stops = () => [...part.querySelectorAll("a, button, summary")];
  const focused = stops().indexOf(document.activeElement);
  const unfolded = [...part.querySelectorAll("details")].map(({ open }) => open);
  part.replaceChildren(...newer.childNodes);
  part.querySelectorAll("details").forEach((one, place) => (one.open = unfolded[place]));
  sortTable(part);
  stops()[focused]?.focus({ preventScroll: true });
}

async function take(data) {
  askedKey = data.asked;
  byId("charts").hidden = !data.keys;
  if (data.keys) await load(data);
  else byId("missing").textContent = data.unknown ? page.noSuchKey(askedKey) : "There are no recent readings to draw.";
}

// The newest page, or null with a warning that what is shown is old.
async function fetchPage(key) {
  const query = new URLSearchParams({ bare: 1, key: key ?? "", find: byId("find").value });
  let [newer, trouble] = [null, "does not answer"];
  try {
    const answer = await fetch(`?${query}`, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
    if (answer.ok) newer = new DOMParser().parseFromString(await answer.text(), "text/html");
  } catch {
    // The warning below tells of it.
  }
  if (newer?.querySelector("#finding.busy") && !byId("finding").matches(".busy")) [newer, trouble] = [null, "is busy"];
  if (newer) answeredAt = new Date();
  byId("stale").textContent = newer ? "" : `The service ${trouble}. This is how things stood at ${answeredAt.toLocaleTimeString()}.`;
  document.body.classList.toggle("stale", !newer);
  return newer;
}

async function refresh() {
  const newer = await fetchPage(currentAddress().get("key"));
  if (!newer) return;
  await take(JSON.parse(newer.getElementById("data").textContent));
  byId("finding").className = newer.getElementById("finding").className;
  for (const id of ["totals", "finding", "fleet", "incidents", "accounts"]) renew(newer.getElementById(id));
}

const page = {
  live: true,
  everything: "the latest rows",
  keyNames: () => [...document.querySelectorAll("#fleet tbody a")].map(({ hash }) => new URLSearchParams(hash.slice(1)).get("key")),
  keyNamed: (name) => ((name || null) === askedKey ? DATA.keys[DATA.firstKey] : undefined),
  noSuchKey: (name) => `This service has no readings of "${name}". The key may have been dropped, or be with another worker.`,
  noSuchIncident: (number) => `Incident #${number} has ended, and is older than these readings.`,
  async show(renewing = false) {
    if (renewing || (currentAddress().get("key") || null) !== askedKey) await refresh();
    if (byId("charts").hidden) return;
    await showAddress();
    await paint();
  },
};

async function keepRefreshing() {
  if (!document.hidden) await inTurn(() => page.show(true));
  setTimeout(keepRefreshing, REFRESH_MS);
}

await take(JSON.parse(byId("data").textContent));
connectControls();
byId("find").oninput = ({ target }) => {
  clearTimeout(target.pause);
  target.pause = setTimeout(() => inTurn(() => page.show(true)), TYPING_MS);
};
await follow();
if (currentAddress().has("key")) byId("viewer").scrollIntoView();
setTimeout(keepRefreshing, REFRESH_MS);
