"""Cases, from wherever they are kept."""
