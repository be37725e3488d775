"""The keys of `params.yaml` that belong to no model, as dataclasses that need no library."""
