"""The tap: an application's own model calls, seen and replayed with no change to its code."""
