#!/usr/bin/env bash
# Runs shellcheck on every shell script of the project.
set -euo pipefail
cd "$(dirname "$0")/.."
find harness scripts tests -name '*.sh' -print0 | xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR .ci/run
