"""Metrics, and confidence intervals for their scores."""
