# yaml-language-server: $schema=./topology.schema.json
# Three OKD masters that also run the workloads: the smallest OKD cluster that keeps its API through an upgrade.
version: 1
name: okd-compact
extends: ./okd-single.yaml
nodes:
  master:
    count: 3
