# Runs from the base branch, so a pull request can change neither this check nor the code that replays its games.
# Of the pull request, only files under leaderboard/ are taken, and nothing of it is ever run.
name: Submission

on:
  pull_request_target:
    paths: ["leaderboard/**"]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install --constraint .ci/constraints.txt .
      - name: Take the submission's own folder
        env:
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
          AUTHOR_ROLE: ${{ github.event.pull_request.author_association }}
        run: |
          git fetch --no-tags origin "$HEAD_SHA"
          python .github/take_submission.py "$HEAD_SHA" "$AUTHOR_ROLE"
      - run: arcadebench verify leaderboard
