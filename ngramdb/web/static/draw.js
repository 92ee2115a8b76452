// Everything on the page is built here from nodes and never from markup, so a token is only ever text.

const COLOURS = ["#3b7dc8", "#e07f1f", "#35a07a", "#c8497d", "#8b72d0", "#8a93a0"];
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

export const whole = new Intl.NumberFormat("en").format;
export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;

export function element(tag, { style = {}, ...properties }, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...children);
  return node;
}

export const note = (text) => element("p", { className: "note" }, text);

/** A bar chart of {label, count, figure, onclick}, largest first. */
export function bars(rows, whenEmpty) {
  if (!rows.length) return [note(whenEmpty)];
  return rows.map(({ label, count, figure = whole(count), onclick }) => {
    const style = { "--share": `${(100 * count) / rows[0].count}%` };
    const properties = { className: "row", title: label, disabled: !onclick, onclick, style };
    return element("button", properties, element("bdi", {}, label), element("span", {}, figure));
  });
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** A logarithmic scale from 1 to `highest`, with at most seven powers of ten to mark on it. */
function logScale(highest, from, to) {
  const decades = Math.max(Math.log10(highest), 1);
  const step = Math.ceil(decades / 6.9);
  const ticks = Array.from({ length: Math.floor(decades / step) + 1 }, (_, place) => 10 ** (place * step));
  return { ticks, at: (value) => from + ((to - from) * Math.log10(value)) / decades };
}

export function zipfChart(curves) {
  if (!curves.length) return [note("The store is empty.")];
  const [left, right, top, bottom] = [52, 348, 8, 186];
  const x = logScale(Math.max(...curves.map(({ points }) => points.at(-1)[0])), left, right);
  const y = logScale(Math.max(...curves.map(({ points }) => points[0][1])), bottom, top);
  const colour = (order) => COLOURS[(order - 1) % COLOURS.length];
  const lap = (order) => Math.floor((order - 1) / COLOURS.length); // each round of the colours has its own dashes
  const text = (label, x, y, anchor, more) => shape("text", { x, y, "text-anchor": anchor, ...more }, label);
  const chart = shape(
    "svg",
    { viewBox: "0 0 360 220", role: "img", "aria-label": "Count against rank for each order, on logarithmic axes" },
    ...x.ticks.flatMap((tick) => [
      shape("line", { x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom }),
      text(compact(tick), x.at(tick), bottom + 15, "middle"),
    ]),
    ...y.ticks.flatMap((tick) => [
      shape("line", { x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) }),
      text(compact(tick), left - 6, y.at(tick) + 4, "end"),
    ]),
    text("rank", (left + right) / 2, bottom + 30, "middle"),
    text("count", -(top + bottom) / 2, 10, "middle", { transform: "rotate(-90)" }),
    ...curves.map(({ order, points }) =>
      shape("polyline", {
        points: [points[0], ...points].map(([rank, count]) => `${x.at(rank)},${y.at(count)}`).join(" "),
        stroke: colour(order),
        "stroke-dasharray": ["none", "4 4", "1 3"][lap(order)],
      }),
    ),
  );
  const keys = curves.map(({ order }) => {
    const style = { "border-top": `3px ${["solid", "dashed", "dotted"][lap(order)]} ${colour(order)}` };
    return element("span", {}, element("i", { style }), `${order}-grams`);
  });
  return [chart, element("p", { className: "note" }, ...keys)];
}
