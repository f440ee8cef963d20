"""`local:` models: weights from a hub or a file, run by llama.cpp on this machine."""
