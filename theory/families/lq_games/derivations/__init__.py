"""The equations of each model, computed from its costs."""
