"""Incidents: their events, their log, their ranking and their wording."""
