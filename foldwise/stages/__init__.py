"""One module per stage of `dvc.yaml`, each with a `run(params, name)`; `watch` has no name."""
