#!/bin/sh
# A random walk of 48 slow steps from the seed $1. It stands for any program that can save its state and go on from it.
set -u
stopping=''
trap 'stopping=yes' TERM

step=0 seed=$1 position=0
[ ! -e walk.state ] || read -r step seed position <walk.state
echo "Starting at step $step"

while [ "$step" -lt 48 ] && [ -z "$stopping" ]; do
  step=$((step + 1))
  seed=$((seed * 48271 % 2147483647))
  position=$((position + seed % 3 - 1))
  echo "step $step, position $position" >>walk.log
  sleep 0.25
done
echo "$step $seed $position" >walk.state
