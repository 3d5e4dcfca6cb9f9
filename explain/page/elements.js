// Makes elements. Strings become text nodes, and never markup.
/* exported byId, make, shape, partElements, textOf */

/** @param {string} id */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @param {Part[]} parts
 * @param {Set<number>} chosen
 * @param {(things: number[]) => void} onClick
 */
function partElements(parts, chosen, onClick) {
  return parts.map(part => {
    if (typeof part === 'string') return part;
    const [text, things] = part;
    const element = make('span', things.some(thing => chosen.has(thing)) ? 'thing chosen' : 'thing', text);
    element.addEventListener('click', event => {
      event.stopPropagation();
      onClick(things);
    });
    return element;
  });
}

/** @param {Row} row */
function textOf(row) {
  return row.parts.map(part => (typeof part === 'string' ? part : part[0])).join('');
}
