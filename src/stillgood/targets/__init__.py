"""What is tested: each target turns a case into an answer."""
