#!/bin/sh
exec scripts/conda.sh "$1" mediamtx=1.17.1
