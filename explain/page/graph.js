// The control-flow graph: hot handlers in layers, and cold ones in a lane of their own beside them.
/* exported GraphView */

const NODE = { width: 92, height: 34, letters: 12 };
const STEP = { x: 108, y: 58 };
const MARGIN = 34;
const LEAST_SCALE = 0.7;
/** A longer one is faint until one of its ends is chosen, or it would hide the rest. */
const LONG_EDGE = 900;

/** @typedef {{x: number, y: number}} Point */

/**
 * The middle of each node's top edge. The nodes are in linear order, so an edge to an earlier one is a
 * back edge or leaves the cold lane, and the others decide the layers.
 * @param {GraphNode[]} nodes
 * @returns {Point[]}
 */
function arrange(nodes) {
  const points = nodes.map(() => ({ x: 0, y: 0 }));
  /** @type {number[][]} */
  const before = nodes.map(() => []);
  nodes.forEach((node, from) => {
    for (const { to } of node.edges.filter(edge => edge.to > from)) {
      points[to].y = Math.max(points[to].y, points[from].y + STEP.y);
      if (node.block.isCold === nodes[to].block.isCold) before[to].push(from);
    }
  });
  let left = 0;
  for (const isCold of [false, true]) {
    const lane = [...nodes.keys()].filter(index => nodes[index].block.isCold === isCold);
    for (const [, layer] of [...Map.groupBy(lane, index => points[index].y)].sort((a, b) => a[0] - b[0])) {
      for (const index of layer) {
        points[index].x = before[index].reduce((sum, from) => sum + points[from].x / before[index].length, 0);
      }
      spread(layer.map(index => points[index]));
    }
    const least = lane.reduce((x, index) => Math.min(x, points[index].x), Infinity);
    for (const index of lane) points[index].x += left - least;
    left = lane.reduce((x, index) => Math.max(x, points[index].x), 0) + STEP.x + MARGIN;
  }
  return points;
}

/**
 * Moves the points of one layer apart, and keeps their middle where it was.
 * @param {Point[]} layer
 */
function spread(layer) {
  let [free, moved] = [-Infinity, 0];
  for (const point of layer.sort((a, b) => a.x - b.x)) {
    moved += Math.max(0, free - point.x);
    point.x = Math.max(point.x, free);
    free = point.x + STEP.x;
  }
  for (const point of layer) point.x -= moved / layer.length;
}

/**
 * An edge that would run behind other nodes goes round: on the left if it goes up.
 * @param {Point} from
 * @param {Point} to
 */
function route(from, to) {
  const [half, middle, bottom] = [NODE.width / 2, NODE.height / 2, from.y + NODE.height];
  const isInLine = Math.abs(to.x - from.x) < NODE.width;
  if (to.y > from.y && (to.y - from.y === STEP.y || !isInLine)) {
    return `M${from.x},${bottom} C${from.x},${bottom + 16} ${to.x},${to.y - 20} ${to.x},${to.y}`;
  }
  const side = to.y > from.y ? half : -half;
  const start = to.x < from.x && !isInLine ? from.x - half : from.x + side;
  const end = to.x < from.x && !isInLine ? to.x + half : to.x + side;
  const [outward, inward] = [Math.sign(start - from.x) * MARGIN, Math.sign(end - to.x) * MARGIN];
  const [low, high] = [from.y + middle + 6, to.y + middle - 6];
  return `M${start},${low} C${start + outward},${low} ${end + inward},${high} ${end},${high}`;
}

class GraphView {
  /**
   * @param {HTMLElement} frame
   * @param {Choose} choose
   */
  constructor(frame, choose) {
    this.frame = frame;
    const points = arrange(page.graph);
    const held = Map.groupBy(costs, cost => cost.block.handler);
    this.edges = page.graph.flatMap((node, from) =>
      node.edges.map(({ to, isCold }) => {
        const element = shape('path', { class: 'edge', d: route(points[from], points[to]) });
        const length = Math.hypot(points[to].x - points[from].x, points[to].y - points[from].y);
        element.classList.toggle('cold', isCold || node.block.isCold);
        element.classList.toggle('long', length > LONG_EDGE);
        return { from, to, element };
      }),
    );
    this.nodes = page.graph.map(({ block }, index) => {
      const element = GraphView.node(block, points[index], held.get(block.thing) ?? []);
      element.addEventListener('click', () => choose([block.thing]));
      return element;
    });

    const left = -NODE.width / 2 - MARGIN;
    const width = points.reduce((most, { x }) => Math.max(most, x), 0) - 2 * left - MARGIN / 2;
    const height = points.reduce((most, { y }) => Math.max(most, y), 0) + STEP.y + 10;
    const arrow = {
      id: 'arrow',
      refX: 6,
      refY: 3,
      markerWidth: 6,
      markerHeight: 6,
      markerUnits: 'userSpaceOnUse',
    };
    const tip = shape('marker', { ...arrow, orient: 'auto' }, shape('path', { d: 'M0,0 L6,3 L0,6z' }));
    const picture = shape('svg', { viewBox: `${left} -10 ${width} ${height}` }, tip);
    picture.style.width = `clamp(${width * LEAST_SCALE}px, 100%, ${width}px)`;
    const cold = points.filter((_, index) => page.graph[index].block.isCold);
    if (cold.length > 0) {
      const x = cold.reduce((least, point) => Math.min(least, point.x), Infinity) - NODE.width / 2 - 12;
      picture.append(
        shape('rect', { class: 'lane', x, y: -6, width: left + width - x - 4, height: height - 8, rx: 6 }),
      );
      picture.append(shape('text', { class: 'small', x: x + 20, y: 10 }, 'cold'));
    }
    for (const element of [...this.edges.map(edge => edge.element), ...this.nodes]) picture.append(element);
    frame.append(picture);
    this.nodes[0].scrollIntoView({ block: 'nearest', inline: 'center' });
  }

  /**
   * @param {Block} block
   * @param {Point} point
   * @param {Cost[]} instructions
   */
  static node(block, { x, y }, instructions) {
    const { name } = page.things[block.thing];
    const label = name.length > NODE.letters ? `${name.slice(0, NODE.letters - 1)}…` : name;
    const memory = instructions.filter(({ row }) => row.kind === 'spill' || row.kind === 'reload').length;
    const size =
      memory > 0 ? `${memory} of ${instructions.length} on stack` : `${instructions.length} instr.`;
    const element = shape(
      'g',
      { class: block.isCold ? 'node cold' : 'node', transform: `translate(${x},${y})` },
      shape('title', {}, `${name} runs ${often(block)}`),
      shape('rect', { x: -NODE.width / 2, width: NODE.width, height: NODE.height, rx: 5 }),
      shape('text', { y: 14 }, label),
      shape('text', { y: 28, class: memory > 0 ? 'small memory' : 'small' }, size),
    );
    element.style.setProperty('--heat', String(heat(block)));
    return element;
  }

  /** @param {number} chosen A node's index, or -1. */
  show(chosen) {
    this.nodes.forEach((element, index) => element.classList.toggle('chosen', index === chosen));
    for (const { from, to, element } of this.edges)
      element.classList.toggle('chosen', from === chosen || to === chosen);
    if (chosen < 0) return;
    const [node, view] = [this.nodes[chosen], this.frame].map(element => element.getBoundingClientRect());
    if (
      node.left < view.left ||
      node.right > view.right ||
      node.top < view.top ||
      node.bottom > view.bottom
    ) {
      this.nodes[chosen].scrollIntoView({ block: 'center', inline: 'center' });
    }
  }
}
