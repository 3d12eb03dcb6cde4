// The fabric, drawn in tiers, or in rings where switches of one tier are joined to each other.
/* global svg */
/* exported drawTopology */

const WIDTH = 1060;

function placeInTiers(nodes, neighbours) {
  const top = Math.max(...nodes.map((node) => node.tier));
  const height = 110 * top + 70;
  const places = [];
  const spread = (members, y) => members.forEach((node, i) => {
    const room = (WIDTH - 20) / members.length;
    places[node] = {x: 10 + (i + 0.5) * room, y, room};
  });
  const tier = (level) => nodes.flatMap((node, i) => (node.tier === level ? [i] : []));
  for (let level = 1; level <= top; level++) spread(tier(level), height - 35 - 110 * level);
  const above = (host) => (places[neighbours[host][0]] || {x: 0}).x;
  spread(tier(0).sort((a, b) => above(a) - above(b)), height - 35);
  return {places, height};
}

function placeInRings(nodes, neighbours) {
  const height = 520;
  const switches = nodes.flatMap((node, i) => (node.tier > 0 ? [i] : []));
  const places = [];
  const at = (turn, radius, room) => ({
    x: WIDTH / 2 + 1.5 * radius * Math.sin(2 * Math.PI * turn), y: height / 2 - radius * Math.cos(2 * Math.PI * turn), room});
  switches.forEach((node, i) => {
    places[node] = at(i / switches.length, 150, 900 / switches.length);
    const hosts = neighbours[node].filter((peer) => nodes[peer].tier === 0);
    hosts.forEach((host, j) => {
      const offset = 0.6 * ((j + 0.5) / hosts.length - 0.5);
      places[host] = at((i + offset) / switches.length, 235, 900 / switches.length / hosts.length);
    });
  });
  return {places: nodes.map((_, i) => places[i] || at(0, 0, 0)), height};
}

function drawNode(node, {x, y, room}) {
  const wide = 8 * node.name.length + 14;
  const labelled = room > wide + 4;
  const [width, height] = labelled ? [wide, 24] : [Math.max(1, Math.min(room - 1.5, 12)), 10];
  return svg("g", {}, svg("title", {}, node.name),
    svg("rect", {x: x - width / 2, y: y - height / 2, width, height, rx: node.tier === 0 && labelled ? 12 : 2,
      fill: labelled ? "var(--page)" : "var(--faint)", stroke: labelled ? "var(--faint)" : "none"}),
    labelled ? svg("text", {class: "node", x, y: y + 4, "text-anchor": "middle"}, node.name) : null);
}

/** Returns the drawing, and a function that colours it for a frame. Each direction of a link has its own line. */
function drawTopology(data) {
  const {nodes, ports} = data;
  const peerOf = (i) => ports[i ^ 1].node;
  const neighbours = nodes.map(() => []);
  ports.forEach((port, i) => neighbours[port.node].push(peerOf(i)));
  const sideways = ports.some((port, i) => nodes[port.node].tier > 0 && nodes[port.node].tier === nodes[peerOf(i)].tier);
  const flat = nodes.every((node) => node.tier <= 1) && nodes.filter((node) => node.tier === 1).length > 2;
  const {places, height} = (sideways && flat ? placeInRings : placeInTiers)(nodes, neighbours);
  const thickness = Math.max(0.35, Math.min(4, 30 / Math.sqrt(ports.length)));

  const lines = ports.map((port, i) => {
    const [a, b] = [places[port.node], places[peerOf(i)]];
    const shift = 0.9 * thickness / (Math.hypot(b.x - a.x, b.y - a.y) || 1);
    const [dx, dy] = [(a.y - b.y) * shift, (b.x - a.x) * shift];
    return svg("path", {d: `M${a.x + dx} ${a.y + dy}L${(a.x + b.x) / 2 + dx} ${(a.y + b.y) / 2 + dy}L${b.x + dx} ${b.y + dy}`,
      fill: "none", "stroke-dasharray": port.up ? "none" : "4 6"}, svg("title", {}, `${port.name} to ${nodes[peerOf(i)].name}`));
  });
  const [calm, troubled] = [svg("g", {}), svg("g", {})];
  const arrow = svg("marker", {id: "arrow", viewBox: "0 0 10 10", refX: 5, refY: 5, markerWidth: 3.6, markerHeight: 3.6, orient: "auto"},
    svg("path", {d: "M0 0L10 5L0 10z", fill: "var(--lock)"}));
  const drawing = svg("svg", {id: "topology", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "The fabric"},
    arrow, calm, troubled, nodes.map((node, i) => drawNode(node, places[i])));

  function paint(frame) {
    const now = data.times_us[frame];
    const locked = new Set(data.deadlocks.filter((each) => each.at_us <= now && !(each.cleared_at_us !== null && each.cleared_at_us < now))
      .flatMap((each) => each.cycle));
    ports.forEach((port, i) => {
      const [load, pause] = [Number(port.load[frame] || 0), Number(port.pause[frame] || 0)];
      const state = locked.has(port.name) ? "locked" : pause > 0 ? "paused" : "free";
      const mix = (tint, percent) => `color-mix(in srgb, var(--${tint}) ${percent}%, var(--idle))`;
      lines[i].setAttribute("class", state);
      lines[i].setAttribute("marker-mid", state === "locked" ? "url(#arrow)" : "none");
      lines[i].setAttribute("stroke-width", state === "locked" ? Math.max(3, 1.4 * thickness) : state === "paused" ? Math.max(1, thickness) : thickness);
      lines[i].style.stroke = state === "locked" ? "var(--lock)" : state === "paused" ? mix("pause", 46 + 6 * pause) : mix("busy", 11 * load);
      (state === "free" ? calm : troubled).append(lines[i]);
    });
  }
  return {drawing, paint};
}
