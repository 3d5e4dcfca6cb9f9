// What nilas recorded, as `src/page.rs` writes it, and what follows from it.
/* exported page, costs, heat, number, often, kin, thingsIn */

/**
 * @typedef {string | [string, number[]]} Part Text, or text and the things that it stands for.
 * @typedef {{name: string, sort: 'value' | 'handler' | 'register' | 'slot', links: number[]}} Thing
 * @typedef {{thing: number, handler: number, frequency: number, isCold: boolean, header: number | null}} Block
 * @typedef {'note' | 'head' | 'work' | 'call' | 'copy' | 'spill' | 'reload'} Kind
 * @typedef {{parts: Part[], kind: Kind, block?: number, line?: number, about?: number[], rules?: number[]}} Row
 * @typedef {{stage: {name: string, about: string}, blocks: Block[]}} Column
 * @typedef {{to: number, frequency: number, isCold: boolean}} Edge
 * @typedef {{block: Block, edges: Edge[], whyCold: Part[] | null}} GraphNode
 *
 * @typedef {object} Page
 * @property {{function: string, settings: string}} heading
 * @property {Thing[]} things
 * @property {Column[]} columns
 * @property {GraphNode[]} graph
 * @property {string[]} rules
 *
 * @typedef {{row: Row, column: Column}} Place
 *
 * @typedef {object} Choice What is highlighted.
 * @property {number[]} named The things that were clicked.
 * @property {Set<number>} things Those, and what they became or came from.
 * @property {Place} [place] The row that was clicked.
 *
 * @typedef {(named: number[], place?: Place) => void} Choose
 * @typedef {Place & {block: Block}} Cost An instruction, which costs as much as its block's frequency.
 */

/** @type {Page} */
const page = JSON.parse(document.getElementById('page')?.textContent ?? '');

/** @type {Map<Column, Row[]>} */
const readRows = new Map();

/**
 * Reads them when they are first wanted. A pass that changed nothing has those of the one before it.
 * @param {Column} column
 * @returns {Row[]}
 */
function rowsOf(column) {
  const own = ownRows(column);
  const read = () =>
    own ? JSON.parse(own.textContent) : rowsOf(page.columns[page.columns.indexOf(column) - 1]);
  const rows = readRows.get(column) ?? read();
  readRows.set(column, rows);
  return rows;
}

/** @param {Column} column */
function ownRows(column) {
  return document.getElementById(`rows-${column.stage.name}`);
}

/**
 * The instructions as they are before layout, which copies some without splitting their frequencies.
 * @type {Cost[]}
 */
const costs = page.columns
  .filter(column => column.stage.name === 'polish')
  .flatMap(column => rowsOf(column).map(row => ({ row, column, block: column.blocks[row.block ?? 0] })))
  .filter(({ row }) => row.kind !== 'note' && row.kind !== 'head');

const hottest = page.graph.reduce((most, node) => Math.max(most, node.block.frequency), 4);

/**
 * From 0 to 1.
 * @param {Block} block
 */
function heat(block) {
  return block.isCold ? 0 : Math.min(1, Math.log1p(block.frequency) / Math.log1p(hottest));
}

/**
 * An estimate, with no more digits than it deserves.
 * @param {number} estimate
 */
function number(estimate) {
  const notation = estimate >= 1e5 ? 'compact' : 'standard';
  return estimate > 0 && estimate < 0.001
    ? '< 0.001'
    : estimate.toLocaleString('en', { maximumSignificantDigits: 2, notation });
}

/** @param {Block} block */
function often({ frequency }) {
  return number(frequency) === '1' ? 'about once a call' : `about ${number(frequency)} times a call`;
}

/**
 * Two steps lead from a value to its copies, and on to their registers.
 * @param {number[]} things
 */
function kin(things) {
  /** @param {Iterable<number>} from */
  const step = from => new Set([...from].flatMap(thing => [thing, ...page.things[thing].links]));
  return step(step(things));
}

/** @param {Row} row */
function thingsIn(row) {
  return row.parts.flatMap(part => (typeof part === 'string' ? [] : part[1]));
}
