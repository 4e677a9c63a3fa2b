# Measures the virtual boards, keeps the records on the branch `records`, and publishes them. See docs/site.md.
name: site

on:
  schedule:
    - cron: "43 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: site

jobs:
  measure:
    if: vars.FIELDLAB_SITE == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    strategy:
      fail-fast: false
      matrix:
        # These count the same cycles on any machine. A shared machine's own clock would show its neighbours.
        board: [m4-virtual, a8-virtual, soc-virtual]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Measure
        env:
          BOARD: ${{ matrix.board }}
          PROFILE: ${{ vars.FIELDLAB_PROFILE || 'nightly' }}
        run: ./lab run --profile "$PROFILE" --board "$BOARD" --no-store --json "$RUNNER_TEMP/$BOARD.json"
      - name: Hand on the record, with its failures
        uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: record-${{ matrix.board }}
          path: ${{ runner.temp }}/${{ matrix.board }}.json

  # The one job that can write to the repository runs none of its code.
  keep:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: record-*
          merge-multiple: true
          path: new
      - name: Keep the records
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          origin=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          git init --quiet --initial-branch=records records
          cd records
          if git ls-remote --exit-code "$origin" refs/heads/records; then
            git pull --quiet --depth=1 "$origin" refs/heads/records
          fi
          for record in ../new/*.json; do
            gzip --no-name --stdout "$record" >"$(date -u +%Y-%m-%d)-$GITHUB_RUN_NUMBER-${record##*/}.gz"
          done
          git add .
          git -c user.name=fieldlab -c user.email=fieldlab@invalid \
            commit --quiet --allow-empty --message "Keep the records of $GITHUB_SHA"
          git push "$origin" records
          mkdir ../recent
          printf '%s\n' *.json.gz | sort --version-sort | tail -n 90 | xargs cp --target-directory=../recent
      - uses: actions/upload-artifact@v6
        with:
          name: recent
          path: recent
          retention-days: 1

  publish:
    needs: keep
    if: ${{ !cancelled() && needs.keep.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: recent
          path: ${{ runner.temp }}/recent
      - name: Write the pages
        run: |
          gunzip "$RUNNER_TEMP"/recent/*.gz
          ./lab site "$RUNNER_TEMP/recent" --out "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/site
      - id: deployment
        uses: actions/deploy-pages@v5
