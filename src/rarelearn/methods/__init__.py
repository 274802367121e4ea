"""One short file per classifier, and the registry that lists them."""
