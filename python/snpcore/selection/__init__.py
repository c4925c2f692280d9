"""The steps that use the status: the single-variant tests and the two SVM ensembles."""
