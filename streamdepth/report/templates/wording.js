// Times and numbers as text, and users' text as text.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A name, which may wrap after a separator.
function nameOf(text) {
  const parts = text.split(/(?<=[_./\\:])(?=\w)/);
  return element("bdi", {}, ...parts.flatMap((part) => [part, element("wbr")]));
}

// Times are the input's own clock. They go through UTC so that the reader's zone cannot shift them.
function placeText(x) {
  return DATA.clocked ? new Date(x).toISOString().slice(0, -1).replace("T", " ").replace(".000", "") : String(x);
}

function parsePlace(text) {
  if (!DATA.clocked) return Number(text.replaceAll(",", ""));
  const [, day, time] = text.trim().match(/^(\d{4}-\d\d-\d\d)(?:[ T]([\d:.]+))?$/) ?? [];
  return day ? Date.parse(`${day}T${time ?? "00:00"}Z`) : NaN;
}

function numberText(value, digits = 15) {
  if (value && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-6)) return value.toExponential(3);
  return (value || 0).toLocaleString("en", { maximumSignificantDigits: digits });
}

// Where a point is, what was read there, and what was normal, a line each.
function describe(point) {
  const row = `row ${numberText(point.row)}`;
  const reading = [...new Set([point.low, point.high])].map((value) => numberText(value)).join(" to ");
  const lines = [
    DATA.clocked ? `${placeText(point.x)} (${row})` : row,
    point.size > 1 ? `${reading}, over ${numberText(point.size)} rows` : reading,
  ];
  const size = Math.max(Math.abs(point.floor), Math.abs(point.ceiling));
  const digits = Math.min(Math.max(Math.ceil(Math.log10(size / (point.ceiling - point.floor))) + 2, 3), 15) || 6;
  const [expected, floor, ceiling] = [point.expected, point.floor, point.ceiling].map((x) => numberText(x, digits));
  const normal = [];
  if (point.size === 1 && !Number.isNaN(point.expected)) normal.push(`expected ${expected}`);
  if (!Number.isNaN(size)) normal.push(`normal ${floor} to ${ceiling}`);
  return normal.length ? [...lines, normal.join(", ")] : lines;
}
