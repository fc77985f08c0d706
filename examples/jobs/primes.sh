#!/bin/sh
# Counts the primes up to $1.
count=$(seq 2 "$1" | factor | awk 'NF == 2' | wc -l)
echo "$count primes up to $1, counted at ${ARCBROKER_SITE:-$(hostname)}"
