"""Your own metrics."""
