# A maintainer starts this for one reviewed commit. docs/pull-requests.md says how to set up its runner.
name: boards

on:
  workflow_dispatch:
    inputs:
      pull:
        description: The pull request's number
        required: true
      commit:
        description: The full hash of the commit that you reviewed
        required: true
      boards:
        description: Boards, separated by spaces
        required: true
        default: stm32f4-discovery beaglebone-black

permissions:
  contents: read

env:
  PULL: ${{ inputs.pull }}
  COMMIT: ${{ inputs.commit }}

jobs:
  approve:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: read
    steps:
      - name: Refuse a public personal repository
        if: github.event.repository.owner.type == 'User' && !github.event.repository.private
        run: |
          echo "::error::Any fork could use a self-hosted runner here. Remove it, and see docs/pull-requests.md."
          exit 1
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: ./lab --version
      - env:
          GITHUB_TOKEN: ${{ github.token }}
        run: .venv/bin/python -P -m fieldlab.unattended.check.github approve --pull "$PULL" --commit "$COMMIT"

  measure:
    needs: approve
    runs-on: [self-hosted, fieldlab]
    environment: boards
    timeout-minutes: 720
    steps:
      - name: Queue the commit for the lab's runners, and wait
        env:
          BOARDS: ${{ inputs.boards }}
        run: |
          read -ra boards <<<"$BOARDS"
          fieldlab queue check "${boards[@]/#/--board=}" --out "$RUNNER_TEMP/board-report" -- "$COMMIT"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: board-report
          path: ${{ runner.temp }}/board-report

  comment:
    needs: [approve, measure]
    if: ${{ !cancelled() && needs.approve.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: ./lab --version
      - uses: actions/download-artifact@v7
        continue-on-error: true
        with:
          name: board-report
          path: ${{ runner.temp }}/board-report
      - env:
          GITHUB_TOKEN: ${{ github.token }}
        run: >-
          .venv/bin/python -P -m fieldlab.unattended.check.github comment "$RUNNER_TEMP/board-report/report.json"
          --pull "$PULL" --commit "$COMMIT"
