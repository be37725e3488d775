"""Your own features, and the maps that cleaning uses."""
