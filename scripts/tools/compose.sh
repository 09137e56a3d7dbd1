#!/bin/sh
exec scripts/conda.sh "$1" docker-compose=5.5.1
