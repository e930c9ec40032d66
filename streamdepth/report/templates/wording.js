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

const DATE = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T,]+|$)/i;
const TIME = /^(\d\d?)(?::(\d\d?)(?::(\d\d?(?:\.\d+)?))?)? ?([ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d)?$/i;

// NaN if it cannot be read. A time without a date is on the day of `near`.
function parsePlace(text, near) {
  if (!DATA.clocked) return text.trim() ? Number(text.replace(/^ *row|,/gi, "")) : NaN;
  const [date = "", year, month, day] = text.trim().match(DATE) ?? [];
  const time = (text.trim().slice(date.length) || (date && "0")).match(TIME);
  if (!time) return NaN;
  const midnight = date ? Date.UTC(year, month - 1, day) : Math.floor(near / DAY) * DAY;
  const [, hour, minute = 0, second = 0, half] = time;
  const hours = half ? (hour % 12) + 12 * /p/i.test(half) : +hour;
  const noSuchDay = date && (new Date(midnight).getUTCDate() !== +day || new Date(midnight).getUTCMonth() !== month - 1);
  if (noSuchDay || hour > 24 || minute > 59 || second >= 61) return NaN;
  return midnight + Math.round(((hours * 60 + +minute) * 60 + +second) * 1000);
}

const stateText = (state) => DATA.states[state] ?? DATA.states.at(-1);

function numberText(value, digits = 15) {
  if (value && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-6)) return value.toExponential(3);
  return (value || 0).toLocaleString("en", { maximumSignificantDigits: digits });
}

// Where a point is, what was read there, and what was normal, a line each.
function describe(point, sensor) {
  const row = Number.isNaN(point.row) ? "" : `row ${numberText(point.row)}`;
  const [text, joint] = DATA.stateSensors.includes(sensor) ? [stateText, " and "] : [numberText, " to "];
  const reading = [...new Set([point.low, point.high])].map((value) => text(value)).join(joint);
  const lines = [
    DATA.clocked ? placeText(point.x) + (row && ` (${row})`) : row || placeText(point.x),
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
