name: claims
on: [push, pull_request]
permissions:
  contents: read
jobs:
  claims:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install ./lemmalab pytest
      - run: pytest
      - run: lemmalab derive claims.toml --fragment -o appendix.tex --check
      # The report is needed most when a step above has failed.
      - run: lemmalab check claims.toml --out report
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
