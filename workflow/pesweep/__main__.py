"""python -m pesweep"""

from pesweep.cli import main

main()
