"""Tools that ask the engine for more runs to answer one question."""
