"""`coverage`: which instructions the tests protect."""
