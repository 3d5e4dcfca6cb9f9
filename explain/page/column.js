// One pass's column. Only the rows in view are elements, so that a function of any size is quick.
/* exported ColumnView */

/** As `--row` in the style sheet. */
const ROW_PIXELS = 18;
const SPARE_ROWS = 20;
/** In characters. A longer row is reached by scrolling. */
const COLUMN_WIDTH = { least: 26, most: 48 };

class ColumnView {
  /**
   * @param {Column} column
   * @param {Choose} choose
   */
  constructor(column, choose) {
    this.column = column;
    this.choose = choose;
    /** @type {Choice} */
    this.choice = { named: [], things: new Set() };
    /** @type {number[]} The rows that concern the choice. */
    this.matches = [];
    this.current = 0;

    this.title = make('button', 'title', column.stage.name);
    this.title.title = column.stage.about;
    this.title.addEventListener('click', () => this.setOpen(!this.isOpen()));
    this.next = make('button', 'next');
    this.next.title = 'Go to the next one';
    this.next.addEventListener('click', () => this.goTo((this.current + 1) % this.matches.length));
    this.sheet = make('div', 'sheet');
    this.scroller = make('div', 'scroller', this.sheet);
    this.scroller.addEventListener('scroll', () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.element = make('section', 'column', make('h2', '', this.title, this.next), this.scroller);
    this.element.id = `column-${column.stage.name}`;
    this.element.classList.toggle('unchanged', !ownRows(column));
  }

  measure() {
    const lengths = rowsOf(this.column)
      .map(row => textOf(row).length + 3)
      .sort((a, b) => a - b);
    const usual = lengths[Math.floor(lengths.length * 0.8)];
    this.element.style.setProperty(
      '--width',
      `${Math.max(COLUMN_WIDTH.least, Math.min(COLUMN_WIDTH.most, usual))}ch`,
    );
    this.sheet.style.width = `${lengths[lengths.length - 1]}ch`;
    this.sheet.style.height = `${lengths.length * ROW_PIXELS}px`;
  }

  isOpen() {
    return this.element.classList.contains('open');
  }

  /** @param {boolean} isOpen */
  setOpen(isOpen) {
    this.element.classList.toggle('open', isOpen);
    this.title.ariaExpanded = String(isOpen);
    if (isOpen) this.measure();
    this.show(this.choice);
  }

  /** @param {Choice} choice */
  show(choice) {
    this.choice = choice;
    if (!this.isOpen()) return;
    const rows = rowsOf(this.column);
    /** @param {(row: Row) => boolean} test */
    const where = test => [...rows.keys()].filter(index => test(rows[index]));
    /** @param {number} thing */
    const isChosen = thing => choice.things.has(thing);
    const { row: clicked } = choice.place ?? {};
    this.matches = where(row => thingsIn(row).some(isChosen) || (row.about ?? []).some(isChosen));
    if (this.matches.length === 0) {
      this.matches = where(row => row === clicked || (row.line !== undefined && row.line === clicked?.line));
    }
    /** @param {Row} row */
    const distance = row => {
      if (row === clicked) return -2;
      if (row.kind === 'head' && isChosen(thingsIn(row)[0])) return -1;
      return row.line && clicked?.line ? Math.abs(row.line - clicked.line) : Infinity;
    };
    const distances = this.matches.map(index => distance(rows[index]));
    this.goTo(distances.reduce((best, far, match) => (far < distances[best] ? match : best), 0));
  }

  /** @param {number} match */
  goTo(match) {
    const { scroller, matches } = this;
    this.current = match;
    this.next.textContent = matches.length > 0 ? `${match + 1} of ${matches.length} ↓` : '';
    const top = matches[match] * ROW_PIXELS;
    if (top < scroller.scrollTop || top + ROW_PIXELS > scroller.scrollTop + scroller.clientHeight) {
      scroller.scrollTop = top - scroller.clientHeight / 3;
    }
    this.draw();
  }

  draw() {
    if (!this.isOpen()) return;
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const rows = rowsOf(this.column).slice(first, (scrollTop + clientHeight) / ROW_PIXELS + SPARE_ROWS);
    const matches = new Set(this.matches);
    const elements = rows.map((row, offset) => {
      const element = this.rowElement(row);
      element.style.top = `${(first + offset) * ROW_PIXELS}px`;
      element.classList.toggle('related', matches.has(first + offset));
      return element;
    });
    this.sheet.replaceChildren(...elements);
  }

  /** @param {Row} row */
  rowElement(row) {
    const place = { row, column: this.column };
    const parts = partElements(row.parts, this.choice.things, things => this.choose(things, place));
    const element = make('div', `row ${row.kind}`, ...parts);
    element.addEventListener('click', () => {
      // The end of a drag that selects text is a click too.
      if (getSelection()?.isCollapsed) this.choose([], place);
    });
    element.classList.toggle('clicked', row === this.choice.place?.row);
    if (row.block !== undefined) {
      const block = this.column.blocks[row.block];
      element.style.setProperty('--heat', String(heat(block)));
      element.classList.toggle('cold', block.isCold);
    }
    return element;
  }
}
