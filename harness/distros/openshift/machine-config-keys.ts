import { show, suggest } from '../../topology/problems.js';

/** The keys of a map, or of each map in a list. What lies below a `true` is not looked at. */
export interface Outline {
  readonly [key: string]: Outline | true;
}

function keys(plain: string, nested: Outline = {}): Outline {
  return { ...Object.fromEntries(plain.split(' ').map((key) => [key, true])), ...nested };
}

const resource = keys('source compression', { httpHeaders: keys('name value'), verification: keys('hash') });
const owned = { user: keys('id name'), group: keys('id name') };

/** Ignition 3.5, which has every key of 3.0 to 3.4. */
export const ignitionKeys: Outline = {
  ignition: keys('version', {
    config: { merge: resource, replace: resource },
    timeouts: keys('httpResponseHeaders httpTotal'),
    security: { tls: { certificateAuthorities: resource } },
    proxy: keys('httpProxy httpsProxy noProxy'),
  }),
  storage: {
    disks: keys('device wipeTable', {
      partitions: keys('label number sizeMiB startMiB typeGuid guid wipePartitionEntry shouldExist resize'),
    }),
    raid: keys('name level spares devices options'),
    luks: keys('name label uuid device wipeVolume options discard openOptions', {
      keyFile: resource,
      clevis: keys('tpm2 threshold', {
        tang: keys('url thumbprint advertisement'),
        custom: keys('pin config needsNetwork'),
      }),
      cex: keys('enabled'),
    }),
    filesystems: keys('path device format options mountOptions wipeFilesystem label uuid'),
    files: keys('path overwrite mode', { ...owned, contents: resource, append: resource }),
    directories: keys('path overwrite mode', owned),
    links: keys('path overwrite target hard', owned),
  },
  systemd: { units: keys('name enabled mask contents', { dropins: keys('name contents') }) },
  passwd: {
    users: keys(
      'name passwordHash sshAuthorizedKeys uid gecos homeDir noCreateHome primaryGroup groups noUserGroup system ' +
        'noLogInit shell shouldExist',
    ),
    groups: keys('name gid passwordHash system shouldExist'),
  },
  kernelArguments: keys('shouldExist shouldNotExist'),
};

export function machineConfigKeys(config: Outline | true): Outline {
  const spec = keys('baseOSExtensionsContainerImage extensions fips kernelArguments kernelType osImageURL', { config });
  return keys('apiVersion kind metadata', { spec });
}

/** A problem for each key of `value` that `outline` lacks. */
export function unknownKeys(value: unknown, outline: Outline | true, path: readonly string[] = []): string[] {
  if (outline === true || typeof value !== 'object' || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => unknownKeys(item, outline, [...path, `${index}`]));
  return Object.entries(value).flatMap(([key, child]) => {
    const below = Object.hasOwn(outline, key) ? outline[key] : undefined;
    if (below) return unknownKeys(child, below, [...path, key]);
    return `${[...path, show(key)].join('.')}: unknown key; ${suggest(key, Object.keys(outline))}`;
  });
}
