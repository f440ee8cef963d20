"""`blame`: which edit caused a regression."""
