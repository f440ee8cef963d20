"""Applications as targets: functions, programs and endpoints."""
