"""Talking to Kaggle: downloads, training sessions, inference kernels and submissions."""
