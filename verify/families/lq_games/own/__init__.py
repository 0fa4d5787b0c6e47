"""`dynamic-game`: a user's own dynamics and costs."""
