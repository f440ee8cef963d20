name: stillgood

on:
  pull_request:
  # Fills the cache that pull requests start from.
  push:
    branches: [main, master]
  # Asks the model again each night, to catch it changing under an unchanged prompt.
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  pull-requests: write

# A slow run must not overwrite the comment of a later one.
concurrency:
  group: stillgood-${{ github.event_name }}-${{ github.ref }}

jobs:
  stillgood:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # If the suites call your own code, install it here.
      - uses: OWNER/stillgood@main # Replace OWNER, and pin a commit.
        with:
          args: ${{ github.event_name == 'schedule' && '--fresh' || '' }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
