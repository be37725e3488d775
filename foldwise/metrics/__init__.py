"""Metrics, and confidence intervals for their scores."""

from foldwise.metrics.definition import metric

__all__ = ["metric"]
