"""promptfoo's assertions, and the variables and scripts that its providers share with them."""
