"""A grid of fits to several systems: its plan, jobs, tables and figures."""
