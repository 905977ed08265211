// memory.js - each allocator's memory in use, over time.
/* global data, make, draw, card, note, explain, gridLines, axis, detailsNote */
/* global units, counted, sum, largest, ticks */
/* exported memoryChart */

function plotLevels(title, { start, length, levels }) {
  const peak = largest(levels);
  const top = 1.05 * Math.max(peak, 1);
  const unit = 1024 ** Math.max(0, Math.floor(Math.log(top / 4) / Math.log(1024)));
  const outline = levels.map((level, i) => `V${100 - (100 * level) / top}H${i + 1}`).join("");
  const area = draw("svg", { viewBox: `0 0 ${levels.length} 100`, preserveAspectRatio: "none" },
    draw("path", { d: `M0 100${outline}V100` }));
  const lines = ticks(0, top / unit, 3).map((tick) => tick * unit);
  const plot = make(".plot.compact", gridLines(lines, top, units.bytes), area);
  explain(plot, (event) => {
    const { left, width } = plot.getBoundingClientRect();
    const share = Math.min(Math.max((event.clientX - left) / width, 0), 1);
    const level = levels[Math.min(Math.floor(share * levels.length), levels.length - 1)];
    return [title, ["at", units.time(start + share * length)], ["in use", units.bytes(level)]];
  });
  return make("figure.chart", make("figcaption", make("b", title), `peak ${units.bytes(peak)}`),
    plot, axis(ticks(start, start + length, 8), { start, end: start + length }));
}

// Nothing if no allocation was recorded.
function memoryChart() {
  const title = (source, curve) =>
    (data.details.length > 1 ? `${source.name}: ${curve.name}` : curve.name);
  const plots = data.details.flatMap((source) =>
    source.memory.curves.map((curve) => plotLevels(title(source, curve), curve)));
  const leftOut = sum(data.details.map((source) => source.memory.leftOut));
  return plots.length && card("In use", null, plots,
    note("Time counts from the start of the process. Each point is the highest level it covers.",
      leftOut && `Left out: ${counted(leftOut, "allocator")}.`, detailsNote()));
}
