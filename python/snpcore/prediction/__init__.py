"""The SVM ensembles, models, folds and held-out measures."""
