name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  pages: write

concurrency: publish

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install --constraint constraints.txt --editable ".[book]"
      - name: Fill in the address and the tag
        run: python -m trustbook.site.release "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"
      - name: Build
        run: trustbook build --out "$RUNNER_TEMP/site"
      # A branch, and not an artifact, because Colab opens the site's notebooks from it.
      - name: Replace the gh-pages branch with the site
        run: |
          touch "$RUNNER_TEMP/site/.nojekyll"
          git --work-tree "$RUNNER_TEMP/site" add --all --force
          commit=$(git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit-tree -m "Publish $GITHUB_REF_NAME" "$(git write-tree)")
          git push --force origin "$commit:refs/heads/gh-pages"
      # A push that is made with this workflow's token starts no build by itself.
      - name: Ask Pages to build the branch
        if: github.event.repository.has_pages
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh api --method POST "repos/$GITHUB_REPOSITORY/pages/builds"
