"""Readers, encoding, generators and named data sets."""
