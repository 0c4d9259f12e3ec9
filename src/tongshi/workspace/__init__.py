"""A workspace folder, read and checked."""
