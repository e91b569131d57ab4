"""The turn: ask the model, take its calls through the gate, send the results, and again."""
