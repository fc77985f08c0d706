#!/bin/sh
# Adds up the histograms of all the jobs.
awk '{ count[$1] += $2; total += $2 }
  END { for (bin = 60; bin < 120; bin += 10) print bin, count[bin]; print "total", total }' parts/*/hist.txt >all.txt
