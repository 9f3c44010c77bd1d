import { chromium, type Browser } from '@playwright/test';
import { which } from 'zx';

/** The Chromium on PATH, kept from calling home. */
export async function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: await which('chromium'),
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
  });
}
