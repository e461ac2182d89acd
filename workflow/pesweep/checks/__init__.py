"""Whether a fit is safe for dynamics: its holes, asymptotes, stationary points and trajectories."""
