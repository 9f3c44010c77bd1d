#!/usr/bin/env node
import { main } from './program.js';

// A reader such as `head` may leave early, which must not end a run before its teardown.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

process.exitCode = await main(process.argv.slice(2));
