"""Drivers' logs: their dumps, versions and damage."""
