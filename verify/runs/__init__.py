"""Long commands: batches of cases, sweeps and searches over instances, shared among workers and resumable."""
