"""Text drawn on the Line API: only what is on the screen is ever laid out."""
