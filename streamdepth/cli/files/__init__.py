"""What `streamdepth score` reads and writes: files and pipes in, verdicts and a summary out."""
