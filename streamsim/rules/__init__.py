"""Adaptive model rules."""
