"""What every learner stands on: the protocol, the loop, state and vector arithmetic."""
