"""Making a workspace, and bringing one up to this release."""
