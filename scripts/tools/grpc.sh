#!/bin/sh
exec scripts/conda.sh "$1" buf=1.66.0 grpcurl=1.9.3
