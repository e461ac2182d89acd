"""A campaign as a whole: its plan, its jobs, its status and its report."""
