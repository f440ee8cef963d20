"""Leads the model calls of other processes to the relay."""
