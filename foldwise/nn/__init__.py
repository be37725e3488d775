"""What all neural models share: batches, losses and the one training loop."""
