"""What the workspace's notebooks call."""
