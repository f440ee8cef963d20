"""Hosted and self-hosted services: addresses, keys and prices."""
