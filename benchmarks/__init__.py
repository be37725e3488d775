"""Speed beside the peers, and the papers' tables."""
