"""One package for each job. A job reads, computes, and returns a result with its own page sections."""
