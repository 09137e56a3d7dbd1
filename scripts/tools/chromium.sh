#!/bin/sh
exec scripts/apt.sh "$1" chromium chromium fonts-dejavu-core
