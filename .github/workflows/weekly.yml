# The tests that are too slow for a pull request.
name: weekly

on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  full:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        # The images of the deployment tests need a disk to themselves.
        tests: [tests/deploy, --ignore=tests/deploy]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # for the tests that cross the last release
          persist-credentials: false
      - name: Install micromamba, which brings the newest compilers and actionlint
        uses: mamba-org/setup-micromamba@v2
      - name: Let bubblewrap create namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Test, as root for debootstrap
        env:
          TESTS: ${{ matrix.tests }}
        run: |
          sudo git config --system --add safe.directory '*'
          sudo env PATH="$PATH" ./lab test --full -m full "$TESTS"
