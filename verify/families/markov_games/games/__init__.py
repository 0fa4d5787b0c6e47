"""Discounted games, in dense and in structured form."""
