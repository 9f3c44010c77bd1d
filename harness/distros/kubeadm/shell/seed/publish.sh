#!/usr/bin/env bash
# On the services guest: has the registry serve a release's images, and takes the release's kubectl.
# Usage: publish.sh RELEASE_DIR
set -euo pipefail
release=$1 store=/var/lib/docker-registry
# Links, because the images are large and already on this machine. Each release is published once, so that an image
# that a suite removed stays removed.
if [ ! -e "$store/${release##*/}" ]; then
  cp --recursive --symbolic-link --force "$release/registry/." "$store"
  chown --recursive --no-dereference docker-registry: "$store"
  touch "$store/${release##*/}"
fi
ln -sf "$release/bin/kubectl" /usr/local/bin/kubectl
