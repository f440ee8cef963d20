"""Agents: a model that calls tools, scripted or running free."""
