# Builds the shipped Containerfile into virtsoak.tar: a recipe for build-image.sh. The tests use no image registry, so
# Debian 13 with the Node in $out/node stands in for the base image.
# shellcheck shell=bash disable=SC2154,SC2034 # build-image.sh sets root and out, and reads packages.
packages=apt

finish() {
  local engine=(buildah --root "$out/storage" --runroot "$out/run" --storage-driver vfs) base
  mv "$out/node" "$root/opt/node"
  ln -s /opt/node/bin/{node,npm} "$root/usr/local/bin/"
  # npm's registry may be behind an authority of this machine's own.
  cp /etc/ssl/certs/ca-certificates.crt "$root/opt/authorities.pem"
  base=$("${engine[@]}" from scratch)
  "${engine[@]}" add --quiet "$base" "$root" /
  "${engine[@]}" config --env NPM_CONFIG_PREFIX=/usr/local --env NODE_EXTRA_CA_CERTS=/opt/authorities.pem "$base"
  "${engine[@]}" commit --quiet --rm "$base" localhost/base

  "${engine[@]}" build --isolation chroot --pull-never --from localhost/base --file "$out/Containerfile" \
    --build-arg "VIRTSOAK_KUBERNETES_URL=$(<"$out/mirror")" --tag virtsoak "$out/context"
  "${engine[@]}" push --quiet virtsoak "docker-archive:$out/virtsoak.tar:docker.io/library/virtsoak:latest"
  rm -rf --one-file-system "$out/storage" "$out/run"
}
