# yaml-language-server: $schema=./topology.schema.json
# A master and a worker that go through a minor upgrade and then a patch upgrade.
version: 1
name: lab-chain
extends: ./lab-single.yaml
cluster:
  upgrades: [1.34.0, 1.34.3]
nodes:
  worker:
    count: 1
    vcpus: 2
    memory: 3GiB
    disks:
      - size: 6GiB
