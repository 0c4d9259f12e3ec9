"""Declared steps and slots, run with no model call."""
