"""Checks that the images and outlines are what a recipe takes them for."""
