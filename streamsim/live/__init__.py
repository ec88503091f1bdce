"""Live use: a table or a pipe in, predictions out, and a model that can stop and resume."""
