"""Scenarios, the referee, and running and keeping trials."""
