name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        command:
          - .ci/run
          - make test-tools && apt-get -qq install buildah && make install-check
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: golang:1.26-bookworm
      # The lab and buildah make namespaces and cgroups.
      options: --privileged --cgroupns=host
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: |
          git config --global --add safe.directory '*'
          apt-get -qq update
          apt-get -qq install bzip2
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: ${{ matrix.command }}
