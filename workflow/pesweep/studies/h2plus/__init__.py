"""Does a heavier force weight keep moving the H2+ crossover? After P. Johnston (2026).

A small network fits the H2+ curve in two **schemes**: A fits the total energy, and B fits only the
electronic part and adds the exact 1/R back. The study's words:

- The **weight** λ is that of the forces in the loss.
- A **cutoff** drops the points at shorter bond lengths, in bohr.
- A **cell** is one λ, cutoff, seed, fold and number of steps, trained in both schemes.
- A **ratio** is RMSE_A / RMSE_B on held-out points, and **parity** is a ratio of 1.
- The **crossover** C(λ) is the first cutoff whose median ratio is at most 1. Its **bracket** is
  that cutoff and the one before.
- The **audit** trains both ends of a bracket afresh for longer, to see if the winner changes.
- A **gate** is a check that the verdict rests on. The audit is one.
"""
