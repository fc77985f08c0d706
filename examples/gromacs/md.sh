#!/bin/sh
# One segment of a replica. The job runs this again and again, with the files run.* of the segment before in place.
set -e
# The replica's index seeds its velocities.
if [ ! -e run.tpr ]; then
  sed "s/SEED/$INDEX/" md.mdp >replica.mdp
  gmx grompp -f replica.mdp -c water.gro -p topol.top -o start.tpr
  mv start.tpr run.tpr
fi
# On TERM, mdrun writes run.cpt and stops. With -cpi it goes on from there, and adds to its other files.
exec gmx mdrun -deffnm run -cpi run.cpt -nt 1 -reprod
