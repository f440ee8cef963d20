"""Model services, one wire format a file."""
