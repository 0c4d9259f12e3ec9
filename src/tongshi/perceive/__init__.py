"""What a message says, by rules alone: which flow it asks for, whom it names, and whether it is a plain yes or no."""
