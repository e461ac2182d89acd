"""Does a heavier force weight keep moving the H2+ crossover? After P. Johnston (2026)."""
