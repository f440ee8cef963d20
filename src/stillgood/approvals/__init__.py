"""What a user approves: baselines and goldens."""
