"""Twin neural network regression, in batch and on streams."""
