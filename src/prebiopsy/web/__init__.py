"""The workbench: the studies in a browser on the user's own computer. It holds no statistics."""
