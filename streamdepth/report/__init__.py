"""The two pages: the report of a run, and the live page of a service."""
