# The .deb and .rpm that `make dist` writes, from the tree that .ci/stage lays out.
name: ibtally
arch: ${ARCH}
version: ${VERSION}
section: net
priority: optional
maintainer: The ibtally project
description: |
  Counter diagnostics for InfiniBand fabrics and RDMA hosts
  One static binary with embedded Lua. It sweeps port counters, says which cable
  is bad, feeds Prometheus, and runs a site's own checks.
contents:
  - src: dist/work/usr
    dst: /usr
    type: tree
