// Lays out a run or a study, and keeps a live page fresh.
/* global html, svg, legend, timeText, sizeText, lineChart, barChart, colour, drawTopology */

const section = (title, figures) => (figures.length ? [html("h2", {}, title), html("div", {class: "grid"}, figures)] : []);

/** Readings are evenly spaced on the axis, so a quiet span takes little room. */
function timeAxis(data) {
  const last = Math.max(1, data.times_us.length - 1);
  const frames = [...new Set([0, 1, 2, 3, 4].map((i) => Math.round(i * (data.times_us.length - 1) / 4)))];
  return {
    ticks: data.times_us.length ? frames.map((frame) => [frame / last, timeText(data.times_us[frame])]) : [],
    points: (values) => values.map((value, i) => [i / last, value]),
    share: (frame) => frame / last,
  };
}

function queueCharts(data, axis) {
  return data.queues.map((queue) => {
    const lines = [{name: "egress queue", colour: colour(0), points: axis.points(queue.bytes)}];
    const peak = Math.max(...queue.bytes);
    // A threshold far above would flatten the queue, so it is only named.
    const threshold = (name, tint, values) => {
      const near = Math.min(...values) < 5 * peak;
      lines.push({name: near ? name : `${name} (${sizeText(Math.min(...values))}, above)`, colour: tint, dashed: true, points: near ? axis.points(values) : []});
    };
    (queue.ecn || []).forEach((level, i) => threshold(i ? "ECN max" : "ECN min", colour(i ? 5 : 2), queue.bytes.map(() => level)));
    if (queue.ingress) {
      lines.push({name: `held from ${queue.ingress.port}`, colour: colour(1), points: axis.points(queue.ingress.bytes)});
      threshold("its XOFF", "var(--lock)", queue.ingress.xoff);
    }
    return lineChart(`${queue.port}, toward ${queue.peer}`, lines, axis.ticks, sizeText, true);
  });
}

function pauseChart(data, axis) {
  const ports = data.ports.filter((port) => /[1-9]/.test(port.pause)).sort((a, b) => b.paused_us - a.paused_us).slice(0, 16)
    .sort((a, b) => a.pause.search(/[1-9]/) - b.pause.search(/[1-9]/));
  if (!ports.length) return [];
  const [left, right, pitch] = [110, 490, 16];
  const width = (right - left) / data.times_us.length;
  const title = data.fabric === "infiniband" ? "Ports waiting for credit" : "Ports paused by their peers";
  return [html("figure", {id: "pauses"}, html("figcaption", {}, title),
    svg("svg", {viewBox: `0 0 520 ${ports.length * pitch + 28}`, role: "img", "aria-label": title},
      ports.map((port, row) => [
        svg("text", {x: left - 6, y: row * pitch + 16, "text-anchor": "end"}, port.name.slice(-15)),
        [...port.pause].map((digit, i) => (digit === "0" ? null : svg("rect", {x: left + i * width, y: row * pitch + 6, width, height: pitch - 4,
          fill: "var(--pause)", opacity: 0.2 + digit / 11.25, "shape-rendering": "crispEdges"})))]),
      axis.ticks.map(([share, text]) => svg("text", {x: left + share * (right - left), y: ports.length * pitch + 22, "text-anchor": "middle"}, text)),
      svg("line", {class: "cursor", "data-left": left, "data-right": right, y1: 2, y2: ports.length * pitch + 6, stroke: "var(--faint)"})))];
}

function latencyChart(data) {
  if (!data.latency.length) return [];
  const all = data.latency.flatMap((group) => group.us.map((us) => Math.log10(Math.max(us, 1e-3))));
  const [least, most] = [Math.min(...all) - 0.05, Math.max(...all) + 0.05];
  const x = (us) => (Math.log10(Math.max(us, 1e-3)) - least) / (most - least);
  const lines = data.latency.map((group, i) => ({name: group.name, colour: colour(i),
    points: group.us.flatMap((us, j) => [[x(us), 100 * j / group.us.length], [x(us), 100 * (j + 1) / group.us.length]])}));
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => [share, timeText(10 ** (least + share * (most - least)))]);
  return [lineChart("Flows completed within a time", lines, ticks, (percent) => `${percent}%`, false)];
}

function replay(data, axis) {
  const {drawing, paint} = drawTopology(data);
  const last = Math.max(0, data.times_us.length - 1);
  const slider = html("input", {type: "range", min: 0, max: last, "aria-label": "Fabric time"});
  const [clock, play] = [html("output", {}), html("button", {}, "Play")];
  const show = (frame) => {
    slider.value = frame;
    clock.textContent = timeText(data.times_us[frame] || 0);
    paint(frame);
    for (const cursor of document.querySelectorAll(".cursor")) {
      const x = Number(cursor.dataset.left) + axis.share(frame) * (cursor.dataset.right - cursor.dataset.left);
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, x);
    }
  };
  let timer = null;
  const stop = () => { clearInterval(timer); timer = null; play.textContent = "Play"; };
  slider.oninput = () => { stop(); show(Number(slider.value)); };
  play.onclick = () => {
    if (timer) return stop();
    if (Number(slider.value) === last) show(0);
    play.textContent = "Stop";
    timer = setInterval(() => (Number(slider.value) < last ? show(Number(slider.value) + 1) : stop()), Math.min(400, 8000 / (last + 1)));
  };
  const keys = [["idle", "idle"], ["full", "busy"], [data.fabric === "infiniband" ? "waiting for credit" : "paused", "pause"], ["deadlocked", "lock"]];
  const element = html("figure", {id: "replay"}, drawing, legend(keys.map(([name, tint]) => ({name, colour: `var(--${tint})`}))),
    html("div", {class: "controls"}, play, slider, clock));
  // It opens on a deadlock, or where the most was going on.
  const weight = (frame) => data.ports.reduce((sum, port) => sum + Number(port.load[frame]) + 3 * port.pause[frame], 0);
  const weights = data.times_us.map((_, frame) => weight(frame));
  const opening = data.verdict === "running" || data.deadlocks.some((each) => each.cleared_at_us === null) ? last : weights.indexOf(Math.max(...weights));
  return {element, start: () => show(Math.max(0, opening))};
}

function showRun(data) {
  const axis = timeAxis(data);
  const {element, start} = replay(data, axis);
  const rates = data.rates.map((line, i) => ({name: line.name, colour: colour(i), points: axis.points(line.gbps)}));
  document.querySelector("main").replaceChildren(
    html("h1", {}, data.name, html("span", {class: data.verdict}, data.verdict)),
    html("p", {id: "statement"}, data.statement.join(" ")), element,
    html("p", {class: "note"}, "Each link has a line for each direction. Quiet spans are shortened on the time axes.",
      data.links_left_out ? ` The ${data.links_left_out} quietest links are left out.` : ""),
    ...section("Queues", queueCharts(data, axis)),
    ...section("Rates, pauses and latency", [...(rates.length ? [lineChart("Rates, in Gb/s", rates, axis.ticks, String, true)] : []),
      ...pauseChart(data, axis), ...latencyChart(data)]),
    html("h2", {}, "Summary"), html("pre", {}, data.summary));
  document.title = `${data.name} - Weft`;
  start();
}

function showStudy(data) {
  const labs = new Map();
  for (const entry of data.summary) {
    const title = entry.variant ? entry.lab : "Labs";
    labs.set(title, [...(labs.get(title) || []), entry]);
  }
  const failed = data.runs.filter((run) => !run.passed).length;
  document.querySelector("main").replaceChildren(html("h1", {}, "Variants side by side"),
    html("p", {}, `${data.runs.length} runs, of which ${failed} failed. A bar is the mean over the seeds, and its line runs from the least to the greatest.`),
    ...[...labs].flatMap(([title, entries]) => section(title, [...new Set(entries.flatMap((entry) => Object.keys(entry.metrics)))].map((metric) =>
      barChart(metric, entries.map((entry) => ({name: entry.variant || entry.lab, spread: entry.metrics[metric]})))))));
}

async function refresh() {
  const slider = document.querySelector("input");
  // Not while someone is looking at the past.
  if (slider.value === slider.max) {
    const reply = await fetch("picture.json").catch(() => null);
    if (!reply || !reply.ok) return void (document.querySelector("h1 span").textContent = "down");
    showRun(await reply.json());
  }
  setTimeout(refresh, 1000);
}

const page = JSON.parse(document.getElementById("data").textContent);
(page.data.kind === "run" ? showRun : showStudy)(page.data);
if (page.live) setTimeout(refresh, 1000);
