"""Markov games, congestion games, networked MDPs and tabular mean-field games."""

MODELS = dict.fromkeys(("markov-game", "congestion-game", "networked-mdp", "tabular-mfg"), "family")
