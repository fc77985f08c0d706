#!/bin/sh
# Counts the masses in the files that it is given, in bins of 10.
awk '{ count[int($1 / 10) * 10]++ } END { for (bin in count) print bin, count[bin] }' "$@" >hist.txt
