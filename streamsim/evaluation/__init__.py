"""Label masks, the prequential simulator and metrics."""
