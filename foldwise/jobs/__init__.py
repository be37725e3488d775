"""A job is one run, fold and seed: planned here, and executed wherever a runner puts it."""
