"""Facts that several families use."""
