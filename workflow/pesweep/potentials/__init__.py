"""Energy functions that can be added to one another, and the model file that stores them."""
