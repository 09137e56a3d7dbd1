#!/bin/sh
exec scripts/conda.sh "$1" minio-server=2025.01.20
