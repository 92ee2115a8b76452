// Everything on the page is built here from nodes and never from markup, so a token is only ever text.

const COLOURS = ["#3b7dc8", "#e07f1f", "#35a07a", "#c8497d", "#8b72d0", "#8a93a0"];
const MOST_DOTS = 80;
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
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

const label = (text, x, y, anchor, more) => shape("text", { x, y, "text-anchor": anchor, ...more }, text);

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
  const chart = shape(
    "svg",
    { viewBox: "0 0 360 220", role: "img", "aria-label": "Count against rank for each order, on logarithmic axes" },
    ...x.ticks.flatMap((tick) => [
      shape("line", { x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom }),
      label(compact(tick), x.at(tick), bottom + 15, "middle"),
    ]),
    ...y.ticks.flatMap((tick) => [
      shape("line", { x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) }),
      label(compact(tick), left - 6, y.at(tick) + 4, "end"),
    ]),
    label("rank", (left + right) / 2, bottom + 30, "middle"),
    label("count", -(top + bottom) / 2, 10, "middle", { transform: "rotate(-90)" }),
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

const fileName = (path) => String(path).split(/[\\/]/).at(-1);

export function concordance(lines) {
  if (!lines.length) return [note("The text does not have this phrase.")];
  const rows = lines.map(({ left, match, right, document, fields }) => {
    const kept = Object.values(fields).filter((value) => value !== null && value !== "");
    const source = element("bdi", {}, kept.length ? kept.join(" · ") : fileName(document));
    const cells = [
      element("td", { className: "left" }, element("span", {}, element("bdi", {}, left))),
      element("th", { scope: "row" }, element("bdi", {}, match)),
      element("td", { className: "right" }, element("bdi", {}, right)),
      element("td", { className: "note", title: document }, element("span", {}, source)),
    ];
    return element("tr", { dir: /[\p{Script=Arabic}\p{Script=Hebrew}]/u.test(match) ? "rtl" : "ltr" }, ...cells);
  });
  return [element("table", {}, element("tbody", {}, ...rows))];
}

/** The label of a point of a trend. */
const name = ({ value }) => (/^([A-Z]:)?[\\/]/.test(value) ? fileName(value) : String(value ?? "(none)"));

/** Every value of a trend, which the chart has no room to name. */
export function trendTable(points, field) {
  const row = (tag, title, ...cells) => element("tr", { title }, ...cells.map((cell) => element(tag, { dir: "auto" }, cell)));
  const body = element("tbody", {});
  for (const point of points) {
    body.append(row("td", point.value ?? "", name(point), whole(point.count), rounded(point.per_million), whole(point.documents)));
  }
  const head = element("thead", {}, row("th", "", field, "count", "per million", "documents"));
  const properties = { className: "results", tabIndex: 0, role: "region", ariaLabel: "The values of the trend" };
  return element("div", properties, element("table", {}, head, body));
}

/** A line through the frequency for each value. Numbers such as years lie on a scale, and others are evenly spaced. */
export function trendChart(all) {
  const points = all.filter(({ value }) => value !== null);
  const highest = points.reduce((most, { per_million }) => Math.max(most, per_million), 0);
  if (!highest) return [note("No document with this field has the phrase.")];
  const [left, right, top, bottom] = [52, 340, 10, 186];
  const isScale = points.every(({ value }) => typeof value === "number");
  const places = points.map(({ value }, place) => (isScale ? value : place));
  const span = places.at(-1) - places[0];
  const x = (place) => left + (right - left) * (span ? (places[place] - places[0]) / span : 0.5);
  const y = (rate) => bottom - ((bottom - top) * rate) / highest;
  const describe = (point) => `${name(point)}: ${rounded(point.per_million)} per million, from a count of ${whole(point.count)}`;
  const ends = span ? [[0, "start"], [points.length - 1, "end"]] : [[0, "middle"]];
  const chart = shape(
    "svg",
    { viewBox: "0 0 360 210", role: "img", "aria-label": "Frequency per million, for each value" },
    ...[0, highest / 2, highest].flatMap((tick) => [
      shape("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      label(compact(tick), left - 6, y(tick) + 4, "end"),
    ]),
    ...ends.map(([place, anchor]) => label(name(points[place]).slice(0, 22), x(place), bottom + 16, anchor)),
    label("per million", -(top + bottom) / 2, 10, "middle", { transform: "rotate(-90)" }),
    shape("polyline", { points: points.map((point, place) => `${x(place)},${y(point.per_million)}`).join(" "), stroke: COLOURS[0] }),
    ...(points.length > MOST_DOTS ? [] : points).map((point, place) =>
      shape("circle", { cx: x(place), cy: y(point.per_million), r: 3, fill: COLOURS[0] }, shape("title", {}, describe(point))),
    ),
  );
  return [chart, note(`Highest at ${describe(points.find(({ per_million }) => per_million === highest))}`)];
}
