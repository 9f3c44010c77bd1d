#!/usr/bin/env bash
# Makes a clone ready to run: system packages, npm packages and the build. It redoes only what is out of date.
# Takes the flags of setup.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

bash scripts/setup.sh "$@"
if [ ! node_modules/.package-lock.json -nt package-lock.json ]; then
  echo 'Installing npm packages.' >&2
  # No package needs its install script, and some of those scripts would need a compiler.
  npm ci --include=dev --ignore-scripts --no-audit --no-fund >&2
fi
npm run --silent build >&2
