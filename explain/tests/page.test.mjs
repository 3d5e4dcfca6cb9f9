// Drives pages from `nilas explain` in Chromium. NILAS and CHROMIUM name the programs, if PATH does not.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

/** @typedef {import('playwright-core').Page} Tab */

const executablePath =
  process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
const nilas = process.env.NILAS ?? 'nilas';
const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
const folder = mkdtempSync(join(tmpdir(), 'nilas-explain-'));
after(() => browser.close().then(() => rmSync(folder, { recursive: true })));

/** @param {string} path */
const read = path => readFileSync(new URL(path, import.meta.url), 'utf8');
const SUM = read('../../examples/checked_sum.mach');

/**
 * Opens the page for a function. It must raise no error, and ask for no other file.
 * @param {string} input
 * @param {string[]} options
 * @param {(tab: Tab) => Promise<void>} look
 */
async function explain(input, options, look) {
  const path = join(folder, 'page.html');
  execFileSync(nilas, ['explain', '-', '-t', 'x86_64', '-o', path, ...options], {
    input,
  });
  const [tab, url] = [
    await browser.newPage({ viewport: { width: 1600, height: 1000 } }),
    pathToFileURL(path).href,
  ];
  /** @type {string[]} */
  const faults = [];
  tab.on('pageerror', error => faults.push(String(error.stack)));
  tab.on('console', message => faults.push(message.text()));
  tab.on('request', request => request.url() !== url && faults.push(request.url()));
  await tab.goto(url);
  assert.deepEqual(faults, []);
  await look(tab);
  assert.deepEqual(faults, []);
  await tab.close();
}

/** @type {(tab: Tab, pass: string, name: string) => Promise<void>} */
const click = (tab, pass, name) => tab.locator(`#column-${pass} .thing:text-is("${name}")`).first().click();
/** @type {(tab: Tab, pass: string) => Promise<string[]>} */
const chosen = async (tab, pass) => [
  ...new Set(await tab.locator(`#column-${pass} .chosen`).allTextContents()),
];
/** @param {Tab} tab */
const details = tab => tab.locator('#details').innerText();

test('a value is highlighted in every column, down to its real register', () =>
  explain(SUM, ['-f', 'sum'], async tab => {
    await click(tab, 'input', '%items');
    while (await tab.locator('.column:not(.open)').count())
      await tab.locator('.column:not(.open) .title').first().click();
    for (const pass of ['input', 'read', 'simplify', 'finish', 'legalize', 'order']) {
      assert.deepEqual(await chosen(tab, pass), ['%items'], pass);
    }
    const register = (await chosen(tab, 'lower'))[0].split(':')[0];
    for (const pass of ['allocate', 'frame', 'polish', 'layout']) {
      assert.deepEqual(await chosen(tab, pass), [`${register}:rdi`], pass);
    }
    assert.deepEqual(await chosen(tab, 'print'), ['%rdi']);
    await tab.keyboard.press('Escape');
    assert.deepEqual(await chosen(tab, 'print'), []);
  }));

test('a register leads back to its value, though the loop was rotated', () =>
  explain(SUM, ['-f', 'sum'], async tab => {
    await tab.locator('#column-print .row:not(.cold):has-text("addq") .thing').last().click();
    assert.deepEqual((await chosen(tab, 'input')).sort(), ['%next', '%total']);
  }));

test('an instruction shows its rule, as it stands at that place in the repository', () =>
  explain(SUM, ['-f', 'sum'], async tab => {
    await tab
      .locator('#column-print .row:has-text("addq")')
      .first()
      .click({ position: { x: 12, y: 8 } });
    const rules = await tab.locator('#details .rule').allTextContents();
    assert.match(rules.join(), /\(rule .*ALU/s);
    for (const [place, ...lines] of rules.map(rule => rule.split('\n'))) {
      const [file, line] = place.split(':');
      assert.equal(
        read(`../../${file}`).split('\n')[Number(line) - 1],
        lines.find(it => it.startsWith('(rule')),
      );
    }
  }));

test('looking changes no instruction', async () => {
  const input = 'define i64 @f(i64 %a) {\n  %b = mul i64 %a, %a\n  %c = xor i64 %b, %a\n  ret i64 %c\n}\n';
  for (const level of ['-O0', '-O2']) {
    const assembly = execFileSync(nilas, ['-', '-t', 'x86_64', level], { input, encoding: 'utf8' });
    await explain(input, ['-f', 'f', level], async tab => {
      const shown = await tab.locator('#column-print .row:not(.note, .head)').allTextContents();
      assert.deepEqual(
        shown.map(line => line.trim()),
        assembly.match(/(?<=^\t)\w.*/gm),
      );
    });
  }
});

test('cold handlers stand apart, and say why they are cold', () =>
  explain(read('cold.mach'), ['-f', 'reasons', '-O0'], async tab => {
    const reasons = {
      marked: 'It is marked cold',
      behind: 'Only cold handlers lead to it, such as marked',
      light: 'The edge from second weighs 1, against 5000',
      doomed: 'a call of @abort, which never returns',
      failed: 'The edge from fourth is marked cold',
    };
    for (const [name, reason] of Object.entries(reasons)) {
      await tab.locator(`.node.cold:has(text:text-is("${name}"))`).click();
      assert.ok((await details(tab)).includes(reason), await details(tab));
    }
    /** @param {string} nodes */
    const lefts = nodes => tab.locator(nodes).evaluateAll(all => all.map(it => it.getBoundingClientRect().x));
    assert.ok(Math.max(...(await lefts('.node:not(.cold)'))) < Math.min(...(await lefts('.node.cold'))));
  }));

test('a float that lives across a call is shown spilled and reloaded', () => {
  const input = 'func @g()\nfunc @f(%kept: f64) -> f64 {\n call @g()\n return %kept\n}';
  return explain(input, ['-f', 'f'], async tab => {
    await tab.locator('.cost:has-text("%kept")').click();
    assert.match(await tab.locator('#column-print .spill.related').innerText(), /%xmm0, .*\(%rsp\)/);
    assert.match(await tab.locator('#column-print .reload.related').innerText(), /\(%rsp\), %xmm0/);
    assert.match(await details(tab), /held in slot0, xmm0/);
  });
});

test('names and lines from the input stay text', () => {
  const name = '</script><!--<img src=x onerror=alert(1)>&amp';
  const input = `func @puts(ptr)\nfunc @"${name}"() {\n call @puts("${name}") ; <b>\u2028\n return\n}`;
  return explain(input, ['-f', name], async tab => {
    assert.equal(await tab.locator('h1').innerText(), name);
    assert.ok((await tab.locator('#column-input').innerText()).includes(`call @puts("${name}") ; <b>`));
    assert.equal(await tab.locator('img, .row b').count(), 0);
  });
});

test("LLVM's and QBE's own names can be followed, on each kind of target", async () => {
  const inputs = {
    llvm: 'define i64 @f(i64 %a, i64 %b) {\n  %product = mul i64 %a, %b\n  ret i64 %product\n}\n',
    qbe: 'export function l $f(l %a, l %b) {\n@start\n  %product =l mul %a, %b\n  ret %product\n}\n',
  };
  for (const [language, input] of Object.entries(inputs)) {
    const [target, register] = language === 'llvm' ? ['aarch64-apple-darwin', 'x1'] : ['riscv64', 'a1'];
    await explain(input, ['-f', 'f', '-x', language, '-t', target], async tab => {
      await click(tab, 'input', '%b');
      assert.deepEqual(await chosen(tab, 'print'), [register]);
      await click(tab, 'input', '%product');
      assert.match(await details(tab), /\(lower \(mul /);
    });
  }
});

test('a large function draws only what is in view, and a search goes to its far end', () => {
  const steps = Array.from({ length: 3000 }, (_, n) => ` %v${n + 1} = call @step(%v${n})\n`);
  const input = `func @step(i64) -> i64\nfunc @f(%v0: i64) -> i64 {\n${steps.join('')} return 0\n}`;
  return explain(input, ['-f', 'f'], async tab => {
    await tab.locator('#find').fill('v2999');
    assert.deepEqual(await chosen(tab, 'order'), ['%v2999']);
    assert.ok((await chosen(tab, 'print')).includes('%rax'));
    assert.ok((await tab.locator('.row').count()) < 500);
  });
});
