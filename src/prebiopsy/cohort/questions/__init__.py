"""Doubts about who is counted that the columns raise. Each is a question whose answers are ready to paste."""
