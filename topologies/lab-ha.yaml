# yaml-language-server: $schema=./topology.schema.json
# Three masters, so that etcd and the API must survive the loss of any one.
version: 1
name: lab-ha
extends: ./lab-single.yaml
nodes:
  master:
    count: 3
