"""A checked proof, written out for a reader. Nothing here decides a verdict."""
