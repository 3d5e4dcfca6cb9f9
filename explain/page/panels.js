// The two panels of prose: where the time goes, and what is known of the choice.
/* exported costPanel, detailPanel, nodeOf */

const LISTED = 5;

/** @param {Cost[]} instructions */
function total(instructions) {
  return instructions.reduce((sum, cost) => sum + cost.block.frequency, 0);
}

/**
 * A register goes by the name of its value.
 * @param {number} thing
 */
function nameOf(thing) {
  const { name, sort, links } = page.things[thing];
  return sort === 'register' && links.length > 0 ? page.things[links[0]].name : name;
}

/** @param {Choose} choose */
function costPanel(choose) {
  const whole = total(costs);
  /** @param {Cost[]} some */
  const share = some => `${Math.round((100 * total(some)) / (whole || 1))}%`;
  /** @param {Kind[]} kinds */
  const ofKind = (...kinds) => costs.filter(cost => kinds.includes(cost.row.kind));
  /**
   * @template Key
   * @param {string} title
   * @param {Map<Key, Cost[]>} groups
   * @param {(key: Key, group: Cost[]) => {name: string, figure: string, named: number[], place?: Place}} describe
   */
  const list = (title, groups, describe) => {
    const worst = [...groups].sort((a, b) => total(b[1]) - total(a[1])).slice(0, LISTED);
    const items = worst.map(([key, group]) => {
      const { name, figure, named, place } = describe(key, group);
      const item = make('button', 'cost', make('b', '', name), make('span', '', figure));
      item.style.setProperty('--share', share(group));
      item.addEventListener('click', () => choose(named, place));
      return item;
    });
    return items.length > 0 ? [make('h3', '', title), ...items] : [];
  };
  /** @param {Cost[]} group */
  const costliest = group => group.reduce((a, b) => (b.block.frequency > a.block.frequency ? b : a));

  const memory = ofKind('spill', 'reload');
  const loops = Map.groupBy(
    costs.filter(cost => cost.block.header !== null),
    cost => cost.block.header ?? 0,
  );
  const spilled = Map.groupBy(memory, ({ row }) => spilledIn(row));
  const calls = Map.groupBy(
    ofKind('call').filter(cost => !cost.block.isCold),
    ({ row }) => calleeOf(row),
  );
  const overhead = `${share(memory)} are spills and reloads, and ${share(ofKind('copy'))} are copies.`;
  return [
    make('h2', '', 'Where the time goes'),
    make('p', '', `A call runs about ${number(whole)} instructions. ${overhead}`),
    make('p', 'faint', 'These are estimates, not a profile.'),
    ...list('Loops', loops, (header, group) => {
      const turns = page.graph[nodeOf(header)]?.block.frequency ?? 1;
      return {
        name: nameOf(header),
        figure: `${number(total(group) / turns)} instr. a turn · ${share(group)}`,
        named: [header],
      };
    }),
    ...list('Values on the stack', spilled, (register, group) => {
      return {
        name: nameOf(register),
        figure: `${number(total(group))} accesses a call`,
        named: [register],
        place: costliest(group),
      };
    }),
    ...list('Calls', calls, (name, group) => {
      return { name, figure: `${number(total(group))} a call`, named: [], place: costliest(group) };
    }),
  ];
}

/**
 * The register that a spill or a reload has in a slot.
 * @param {Row} row
 */
function spilledIn(row) {
  const part = row.parts.find(part => typeof part !== 'string' && /:slot\d+$/.test(part[0]));
  return typeof part === 'object' ? part[1][0] : thingsIn(row)[0];
}

/** @param {Row} row */
function calleeOf(row) {
  return /\[(@.*?)\+0 mode 0\]/.exec(textOf(row))?.[1] ?? 'through a pointer';
}

/**
 * An index into the graph, or -1.
 * @param {number | undefined} handler
 */
function nodeOf(handler) {
  return page.graph.findIndex(node => node.block.thing === handler);
}

/**
 * @param {Choice} choice
 * @param {Block | undefined} block
 * @param {Choose} choose
 */
function detailPanel(choice, block, choose) {
  /** @param {Part[]} parts */
  const say = (...parts) => make('p', '', ...partElements(parts, new Set(), things => choose(things)));
  const [values, row] = [
    [...choice.things].filter(thing => page.things[thing].sort !== 'handler'),
    choice.place?.row,
  ];
  if (values.length === 0 && !block && !row) {
    const hint =
      'Click a value to follow it through every pass, an instruction to see its rule, or a handler';
    return [
      make('p', 'faint', `${hint} to see how often it runs. A pass's name opens and closes its column.`),
    ];
  }
  const facts = [
    ...(values.length > 0 ? describeValues(values) : []),
    ...(block ? describeBlock(block) : []),
  ];
  if (row?.line !== undefined) facts.push([`From line ${row.line} of the input.`]);
  return [
    make('div', '', ...facts.map(parts => say(...parts))),
    make('div', 'rules', ...describeRules(choice)),
  ];
}

/**
 * @param {number} thing
 * @returns {Part}
 */
function mention(thing) {
  return [page.things[thing].name, [thing]];
}

/**
 * @param {number[]} things
 * @returns {Part[][]}
 */
function describeValues(things) {
  const parts = costs.flatMap(({ row }) => row.parts.filter(part => typeof part !== 'string'));
  const own = parts.filter(([, named]) => named.some(thing => things.includes(thing)));
  const places = new Set(own.flatMap(([text]) => text.split(':').slice(1)));
  const names = things.slice(0, 8).flatMap((thing, index) => [index > 0 ? ', ' : '', mention(thing)]);
  const hasRegister = things.some(thing => page.things[thing].sort !== 'value');
  const fate = hasRegister ? '.' : ': in no register, since it is folded or removed.';
  return [[...names, places.size > 0 ? `: held in ${[...places].sort().join(', ')}.` : fate]];
}

/**
 * @param {Block} block
 * @returns {Part[][]}
 */
function describeBlock(block) {
  const loop = block.header === null ? [] : [', in the loop at ', mention(block.header)];
  const why = block.isCold ? page.graph[nodeOf(block.thing)]?.whyCold : null;
  const runs = [mention(block.thing), ` runs ${often(block)}`, ...loop, '.'];
  return why ? [runs, ['Why it is cold: ', ...why]] : [runs];
}

/** @type {Partial<Record<Kind, string>>} */
const ALLOCATOR_DEEDS = {
  spill: 'stores a value that loses its register',
  reload: 'fetches a value from the stack',
  copy: 'moves a value to where it is wanted',
};

/**
 * The rules of the clicked instruction, or else those that lowered the chosen value or line.
 * @param {Choice} choice
 */
function describeRules({ things, place }) {
  const clicked = place?.row;
  const deed = clicked && !clicked.rules && ALLOCATOR_DEEDS[clicked.kind];
  if (deed) return [make('p', '', `No rule made this: the register allocator ${deed}.`)];
  /** @param {Row} row */
  const isOwn = row => {
    if (things.size === 0) return row.line !== undefined && row.line === clicked?.line;
    const result = /(def|early|tied\(\d+\)) $/.test(String(row.parts[0])) ? thingsIn(row).slice(0, 1) : [];
    return [...result, ...(row.about ?? [])].some(thing => things.has(thing));
  };
  const rules = clicked?.rules ?? costs.flatMap(({ row }) => (isOwn(row) && row.rules) || []);
  return [...new Set(rules)].slice(0, LISTED).map(rule => {
    const [where, ...lines] = page.rules[rule].split('\n');
    return make('pre', 'rule', make('span', 'faint', `${where}\n`), lines.join('\n'));
  });
}
