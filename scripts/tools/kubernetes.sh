#!/bin/sh
# A control plane, kubectl and Helm, for tests/cluster.
exec scripts/conda.sh "$1" etcd=3.4.16 kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0
