"""Time what users call, beside the fastest peers: python run.py [SECTION ...]

Each section runs in a process of its own, and writes results/benchmarks/SECTION.csv.
"""

import os
import subprocess
import sys
from pathlib import Path

SECTIONS = (
    "steps",
    "steps_avx2",
    "shapes",
    "equivariant",
    "levenberg",
    "calls",
    "files",
    "cold",
    "accuracy",
    "holes",
    "campaigns",
)
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        if section not in SECTIONS:
            sys.exit(f"{section} is not one of {', '.join(SECTIONS)}")
        print(f"\n{section}", flush=True)
        script = Path(__file__).with_name(section.removesuffix("_avx2") + ".py")
        settings = {"OMP_NUM_THREADS": "1"} | (AVX2 if section.endswith("avx2") else {})
        command = [sys.executable, script, f"results/benchmarks/{section}.csv"]
        subprocess.run(command, env=os.environ | settings, check=True)
