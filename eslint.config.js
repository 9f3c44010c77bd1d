import { readdirSync } from 'node:fs';
import { URL } from 'node:url';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';
import { noCycle } from './scripts/no-cycle.js';

const machines = ['cluster', 'host', 'images', 'kube', 'libvirt', 'topology'];
const running = [
  ...machines,
  'checks',
  'distros',
  'faults',
  'hypervisor',
  'monitor',
  'reports',
  'sources',
  'workloads',
];

/** What each folder may import, besides itself and `shared`. Nothing imports `cli`. */
const shared = ['support', 'redaction', 'history'];
const mayImport = {
  support: [],
  redaction: [],
  history: [],
  host: [],
  init: [],
  checks: [],
  readers: [],
  topology: ['checks', 'distros'],
  kube: ['host'],
  images: ['host'],
  lab: ['host', 'images'],
  libvirt: ['host', 'topology'],
  cluster: machines,
  workloads: machines,
  distros: [...machines, 'workloads'],
  sources: [...machines, 'distros', 'readers', 'workloads'],
  faults: [...machines, 'distros', 'workloads'],
  hypervisor: [...machines, 'distros', 'faults', 'lab'],
  render: [...machines, 'distros'],
  monitor: ['checks', 'host', 'readers', 'reports', 'sources'],
  suite: [...running, 'flakes'],
  providers: [...running, 'suite'],
  run: [...running, 'providers', 'suite'],
  repro: [...running, 'flakes', 'providers', 'run', 'suite'],
  analyze: ['checks', 'readers', 'reports', 'topology'],
  flakes: ['readers', 'reports'],
  reports: ['analyze', 'flakes', 'repro'],
};

const distros = readdirSync(new URL('harness/distros', import.meta.url), { withFileTypes: true })
  .filter((entry) => entry.isDirectory() && entry.name !== 'shell')
  .map(({ name }) => name)
  .join('|');
const askTheDistro = "Only a distro's own folder knows it by name. Add to its traits, its Distro or its Driver.";
const distroNamed = `Literal[value=/^(${distros}|kubernetes)$/]`;
const distroValue =
  ':matches(Identifier[name="distro"], MemberExpression[property.name="distro"], ChainExpression[expression.property.name="distro"])';
const noBranchOnDistro = [
  `BinaryExpression:has(> ${distroNamed}):has(> ${distroValue})`,
  `SwitchStatement > ${distroValue}.discriminant`,
].map((selector) => ({ selector, message: askTheDistro }));

const layer = ([folder, allowed]) => {
  const banned = [...Object.keys(mayImport), 'cli'].filter((other) => ![folder, ...shared, ...allowed].includes(other));
  return {
    files: [folder === 'reports' ? 'reports/**/*.ts' : `harness/${folder}/**/*.ts`],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: `^(\\.\\./)+(harness/)?(${banned.join('|')})/`,
              message: `${folder} may import only ${[...shared, ...allowed].join(', ')}.`,
            },
            { regex: `/distros/(${distros})/`, message: askTheDistro },
          ],
        },
      ],
    },
  };
};

const copyable = 'A shipped suite imports only virtsoak and virtsoak/chromium, so that a user can copy its file.';

export default defineConfig(
  { ignores: ['dist', 'runs', 'tests/**/fixtures'] },
  js.configs.recommended,
  {
    files: ['{harness,reports,suites,scripts}/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/consistent-type-imports': 'error',
    },
  },
  { files: ['tests/**/*.ts'], extends: [tseslint.configs.recommended] },
  Object.entries(mayImport).map(layer),
  {
    files: ['{harness,reports}/**/*.ts'],
    ignores: ['harness/distros/*/**'],
    rules: { 'no-restricted-syntax': ['error', ...noBranchOnDistro] },
  },
  {
    files: ['{harness,reports}/**/*.ts'],
    plugins: { own: { rules: { 'no-cycle': noCycle } } },
    rules: { 'own/no-cycle': 'error' },
  },
  {
    files: ['suites/**/*.ts'],
    rules: {
      'no-restricted-imports': ['error', { patterns: [{ regex: '^(?!virtsoak(/chromium)?$)', message: copyable }] }],
      'no-restricted-syntax': [
        'error',
        { selector: 'ImportExpression, TSImportType', message: copyable },
        ...noBranchOnDistro,
      ],
    },
  },
);
