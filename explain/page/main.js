// Puts the page together, and passes each choice on to every part of it.

const FIRST_OPEN = ['input', 'order', 'allocate', 'print'];

/** @type {Choose} */
function choose(named, place) {
  const choice = { named, things: kin(named), place };
  const clicked = place?.row.block === undefined ? undefined : place.column.blocks[place.row.block];
  /** @param {Block} block */
  const isNamed = block => named.includes(block.thing);
  const blocks = (place ? [place.column] : [])
    .concat(page.columns.toReversed())
    .flatMap(column => column.blocks);
  const block = blocks.find(isNamed) ?? clicked;
  for (const view of views) view.show(choice);
  graph.show(nodeOf(block?.handler));
  byId('details').replaceChildren(...detailPanel(choice, block, choose));
}

/** @param {HTMLInputElement} field */
function findByName(field) {
  const name = field.value.trim();
  const found = [name, `%${name}`].map(wanted => page.things.findIndex(thing => thing.name === wanted));
  const named = found.filter(thing => thing >= 0).slice(0, 1);
  field.setCustomValidity(name && named.length === 0 ? 'Nothing has this name.' : '');
  choose(named);
}

document.title = `${page.heading.function} · nilas explain`;
byId('function').textContent = page.heading.function;
byId('settings').textContent = page.heading.settings;
byId('costs').append(...costPanel(choose));
const graph = new GraphView(byId('graph'), choose);
const views = page.columns.map(column => new ColumnView(column, choose));
for (const view of views) {
  byId('columns').append(view.element);
  view.setOpen(FIRST_OPEN.includes(view.column.stage.name));
}
choose([]);

byId('find').addEventListener(
  'input',
  ({ target }) => target instanceof HTMLInputElement && findByName(target),
);
byId('enlarge').addEventListener('click', () => {
  byId('enlarge').ariaPressed = String(document.querySelector('main')?.classList.toggle('enlarged'));
});
document.addEventListener('keydown', event => event.key === 'Escape' && choose([]));
