"""The two published studies: protocol, scores, tables and figures."""
