"""One rule in batched floats for each operation that a statement can hold. See `numerics.batched` for the layout."""
