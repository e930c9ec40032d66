"""One module per subcommand, each imported only when it runs."""
