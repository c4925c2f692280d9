"""The main job: from a cohort and a trait to loci, signals, a model and a report."""
