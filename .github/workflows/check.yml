# Runs submitted code, so it has no secrets and cannot write. comment.yml publishes what it finds.
name: check

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: check-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - name: The harness, from the base
        uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - name: The variants, from the pull request
        uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: submitted
          fetch-depth: 0
          persist-credentials: false
      - name: Let bubblewrap create namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Check
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: base/lab check submitted --base "$BASE" >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: check-report
          path: check-report
          retention-days: 14
