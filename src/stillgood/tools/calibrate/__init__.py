"""`calibrate`: how far a judge agrees with labels."""
