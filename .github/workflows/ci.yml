name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.goal }}
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        goal: [lint, test PG=15, test PG=16, test PG=17, test PG=18, test-install]
    env:
      COPT: -Werror
    steps:
      - name: Install what the checkout and make need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends bzip2 ca-certificates git make
          git config --system --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          # The update test builds earlier releases.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.goal }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ strategy.job-index }}
          path: build/test*

  docker:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag broker .
      - name: Create the extension in a container
        run: |
          docker run --detach --name broker --env POSTGRES_HOST_AUTH_METHOD=trust broker
          until docker exec broker pg_isready --host 127.0.0.1; do sleep 1; done
          docker exec broker psql --username postgres --command 'CREATE EXTENSION broker'
