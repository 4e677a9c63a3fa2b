// Draws each chart of the history page from the data that the page carries.
"use strict";

const data = JSON.parse(document.getElementById("history-data").textContent);
const COLOURS = ["#0d9488", "#e8772e", "#5b7cfa", "#c957bc", "#7aa32b", "#b8922a", "#3aa4d6", "#8d8f99"];

// Plotly reads tags and entities in labels.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const pageOf = (run) => ("static" in document.documentElement.dataset ? `runs-${run}.html` : `/runs/${run}`);
const themed = (name) => getComputedStyle(document.querySelector(name)).color;

function band(points, colour, group) {
  const edge = (sign) => points.map((point) => point.value + sign * (point.sigma ?? 0));
  const times = points.map((point) => point.time);
  return {
    x: [...times, ...[...times].reverse()],
    y: [...edge(1), ...edge(-1).reverse()],
    mode: "lines", line: { width: 0 }, fill: "toself", fillcolor: `${colour}30`,
    legendgroup: group, showlegend: false, hoverinfo: "skip",
  };
}

function curve(line, points, colour, isFirst) {
  const origin = asText(`${line.compiler} ${line.flags.split(" ")[0]}, source ${line.source}`);
  const spread = (point) => (point.sigma === null ? "" : ` ± ${point.sigma.toPrecision(2)}`);
  return {
    name: asText(line.variant), legendgroup: line.variant, showlegend: isFirst,
    x: points.map((point) => point.time),
    y: points.map((point) => point.value),
    customdata: points.map((point) => point.run),
    hovertext: points.map((point) =>
      `<b>${asText(line.variant)}</b>: ${point.value.toLocaleString("en")}${spread(point)}<br>` +
      `commit ${asText(point.commit || "unknown")}, ${point.time}<br>${origin}`),
    hoverinfo: "text", mode: "lines+markers",
    line: { color: colour, width: 1.8 },
    marker: {
      color: colour, size: points.length > 150 ? 3 : 7,
      symbol: points.map((point) => (point.failed ? "x" : point.tracked ? "circle" : "circle-open")),
    },
    // One run has no band to show its spread.
    error_y: { visible: points.length === 1, array: points.map((point) => point.sigma), color: colour },
  };
}

function findingMarks(line, points) {
  const own = data.findings.filter((finding) => finding.variant === line.variant && finding.source === line.source);
  const marked = own.flatMap((finding) =>
    points.filter((point) => point.run === finding.run).map((point) => ({ ...point, ...finding })));
  return {
    x: marked.map((mark) => mark.time), y: marked.map((mark) => mark.value),
    customdata: marked.map((mark) => mark.run), hovertext: marked.map((mark) => asText(mark.summary)),
    hoverinfo: "text", mode: "markers", marker: { symbol: "triangle-up", size: 13, color: "#e0383e" },
    legendgroup: line.variant, showlegend: false, meta: "findings",
  };
}

function traces(lines) {
  const variants = [...new Set(lines.map((line) => line.variant))];
  return lines.flatMap((line) => {
    const colour = COLOURS[variants.indexOf(line.variant) % COLOURS.length];
    const points = line.points.map(([number, value, sigma, failed]) => {
      const [run, time, commit, tracked] = data.runs[number];
      return { run, time, commit, tracked, value, sigma, failed };
    });
    const isFirst = lines.find((other) => other.variant === line.variant) === line;
    return [band(points, colour, line.variant), curve(line, points, colour, isFirst), findingMarks(line, points)];
  });
}

function draw(element) {
  const lines = data.charts[element.dataset.source];
  const levels = lines.map((line) => line.points.at(-1)[1]);
  const isWide = Math.min(...levels) > 0 && Math.max(...levels) > 10 * Math.min(...levels);
  const axis = { gridcolor: "#8882", zeroline: false, automargin: true };
  const title = { text: asText(`${data.metric} (${element.dataset.source})${isWide ? ", log scale" : ""}`) };
  const layout = {
    paper_bgcolor: "#0000", plot_bgcolor: "#0000",
    font: { color: themed("h1"), family: "system-ui, sans-serif" },
    margin: { t: 10, r: 10, b: 30, l: 50 }, hovermode: "closest", showlegend: true,
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
    xaxis: { ...axis, type: "date" },
    yaxis: { ...axis, title, tickformat: ",~g", ...(isWide ? { type: "log", dtick: "D2" } : { type: "linear" }) },
  };
  const options = { responsive: true, displayModeBar: false, showSendToCloud: false };
  return Plotly.react(element, traces(lines), layout, options);
}

for (const element of document.querySelectorAll(".chart")) {
  draw(element).then(() => element.on("plotly_click", (event) => location.assign(pageOf(event.points[0].customdata))));
  addEventListener("themechange", () => draw(element));
}
