"""The claims of each model, with the symbols of their observed sides."""
