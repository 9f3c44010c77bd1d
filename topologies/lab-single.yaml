# yaml-language-server: $schema=./topology.schema.json
# One master in a container: the quickest cluster that can be upgraded.
version: 1
name: lab-single
virt: lxc
cluster:
  distro: kubeadm
  release: 1.33.4
  upgrades: [1.34.3]
nodes:
  master:
    count: 1
    vcpus: 2
    memory: 3GiB
    disks:
      - size: 6GiB
