"""One enclosure for each operation of `theory.operations`. Each contains the true value, or raises `NoValue`."""
