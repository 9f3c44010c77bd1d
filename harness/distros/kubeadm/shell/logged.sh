#!/usr/bin/env bash
# Runs a command with its output also going to the journal as it is printed, so that a stop loses none of it.
# Usage: logged.sh COMMAND [ARGUMENT]...
set -o pipefail
"$@" 2>&1 | tee >(systemd-cat --identifier="$1")
