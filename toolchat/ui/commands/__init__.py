"""The slash commands. `table` lists them, and `dispatcher` runs them."""
