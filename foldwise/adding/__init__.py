"""Adding a competition to a workspace."""
