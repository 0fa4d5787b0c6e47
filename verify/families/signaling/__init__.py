"""Signaling, persuasion and static Stackelberg games."""

MODELS = dict.fromkeys(
    (
        "gaussian-signaling",
        "lqg-signaling",
        "online-signaling",
        "multi-sender-signaling",
        "cheap-talk",
        "bimatrix-stackelberg",
        "finite-persuasion",
        "quadratic-stackelberg",
    ),
    "family",
)
