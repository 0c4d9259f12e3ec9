"""Stored state. Each module holds the SQL of one subject, as functions of a connection that `Database` runs."""
