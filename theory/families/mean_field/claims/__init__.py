"""The claims about mean-field games: one published result a file."""
