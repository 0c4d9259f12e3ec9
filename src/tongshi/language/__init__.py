"""Chinese and English text: normalising, segmenting, numbers, times, and the product's own sentences."""
