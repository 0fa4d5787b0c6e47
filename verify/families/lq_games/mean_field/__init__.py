"""The models `risk-mfg` and `stackelberg-mfg`."""
