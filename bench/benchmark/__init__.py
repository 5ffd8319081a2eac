"""Measures broker beside other ways to queue in PostgreSQL."""
