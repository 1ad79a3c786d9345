"""The command line. Commands import the pipeline when they run, so that --help and show start fast."""
