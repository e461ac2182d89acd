"""SchNet. `reference` defines it in PyTorch; `kernel` is the fast path held to that."""
