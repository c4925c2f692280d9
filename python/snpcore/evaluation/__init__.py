"""How well a model predicts people whom it never saw."""
