#!/bin/sh
# One segment of a replica. On TERM, mdrun writes run.cpt and stops. With -cpi it goes on from there, and adds to its files.
gmx mdrun -s "replica-$INDEX.tpr" -deffnm run -cpi run.cpt -nt 1 -reprod
