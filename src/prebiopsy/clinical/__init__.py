"""The vocabulary of the field: variables, units, synonyms, PI-RADS and Gleason."""
