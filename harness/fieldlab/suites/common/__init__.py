"""What the suites share: the job, the bench, vectors and the judge."""
