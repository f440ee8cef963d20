"""Runs users' JavaScript and TypeScript in a Node process. The `.mjs` files are its end."""
