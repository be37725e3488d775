"""Where jobs run. Each module's `run(jobs)` leaves every job's folder as a local run would."""
