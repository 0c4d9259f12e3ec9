"""Assembles a workspace and runs its turns."""

from tongshi.assistant.assistant import Assistant

__all__ = ["Assistant"]
