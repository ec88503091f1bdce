"""Streamsim learners inside River, scikit-learn and CapyMOA."""
