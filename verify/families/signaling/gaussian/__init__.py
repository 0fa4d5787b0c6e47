"""A Gaussian sender over one stage or many, before a receiver or a controller."""
