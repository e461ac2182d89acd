"""The kinds of model: `interface` says what one is, and `registry` lists their packages."""
