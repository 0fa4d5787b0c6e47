"""The trusted checkers of proofs. A proof is plain JSON data; a checker expands and compares, and never searches."""
