"""Quality control of images and outlines: checks that fail a row, and warnings. `recipes.checking` applies them."""
