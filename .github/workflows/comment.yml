# Trusted: GitHub runs the default branch's copy. It never checks out the pull request, and reads one JSON file.
name: comment

on:
  workflow_run:
    workflows: [check]
    types: [completed]

permissions:
  contents: read

concurrency:
  group: comment-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the harness
        run: ./lab --version
      - name: Download the report, away from the checkout
        uses: actions/download-artifact@v7
        continue-on-error: true # the comment then says that there is none
        with:
          name: check-report
          path: ${{ runner.temp }}/check-report
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - env:
          GITHUB_TOKEN: ${{ github.token }}
        run: .venv/bin/python -P -m fieldlab.unattended.check.github comment "$RUNNER_TEMP/check-report/report.json"
