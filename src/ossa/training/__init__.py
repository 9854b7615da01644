"""From labels to a model, by the method asked for."""
