"""From a suite to its result: prepare it, find its reference, and put it on trial."""
