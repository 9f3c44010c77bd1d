import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { transform } from 'sucrase';
import { packagePath, packageVersion } from '../../harness/support/package.js';
import { html, Markup } from './markup.js';

export interface Page {
  readonly title: string;
  readonly body: Markup;
  /** The stylesheet in `reports/browser` that follows `base.css`. */
  readonly style: string;
  /** Modules in `reports/browser`, each after those that it imports. */
  readonly scripts: readonly string[];
  /** What the scripts get from `pageData()`. */
  readonly data: unknown;
}

const shipped = (name: string): string => readFileSync(packagePath('reports', 'browser', name), 'utf8');

/** One file that opens offline. Its policy lets it load nothing, and run no script but its own. */
export function htmlDocument({ title, body, style, scripts, data }: Page): string {
  const d3 = readFileSync(join(dirname(createRequire(import.meta.url).resolve('d3')), '../dist/d3.min.js'), 'utf8');
  const own = ['../../harness/support/units.ts', 'dom.ts', ...scripts].map(browserCode).join('\n');
  const hashes = [d3, own].map((code) => `'sha256-${createHash('sha256').update(code).digest('base64')}'`);
  const json = JSON.stringify(data).replaceAll('<', '\\u003c');
  const inline = (open: string, code: string, tag: string): Markup => new Markup(`<${tag}${open}>${code}</${tag}>`);
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta
          http-equiv="Content-Security-Policy"
          content="default-src 'none'; style-src 'unsafe-inline'; script-src ${hashes.join(' ')}"
        />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="generator" content="virtsoak ${packageVersion}" />
        <title>${title}</title>
        ${inline('', shipped('base.css') + shipped(style), 'style')}
      </head>
      <body>
        <main>${body}</main>
        ${inline(' type="application/json" id="data"', json, 'script')} ${inline('', d3, 'script')}
        ${inline(' type="module"', own, 'script')}
      </body>
    </html>`.source;
}

/** An inline script cannot import a file, so the modules share one scope, where `d3` is a global. */
function browserCode(name: string): string {
  const { code } = transform(shipped(name), { transforms: ['typescript'], disableESTransforms: true });
  // Browsers turn CRLF into LF before they compare a script with its hash.
  return code.replace(/^import [^;]*;|^export |\r/gm, '');
}
