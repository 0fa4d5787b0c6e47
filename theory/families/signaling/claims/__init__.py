"""The claims, by model. The slides pose these games and give no formula for them, so the statements are ours."""
