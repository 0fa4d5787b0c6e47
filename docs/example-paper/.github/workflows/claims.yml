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
      - run: pytest cases
      - run: lemmalab derive cases/two-stages.toml --fragment -o appendix.tex --check
      - run: lemmalab check cases --out report
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
