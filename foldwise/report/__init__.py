"""The page, plots and sheets under `reports/`."""
