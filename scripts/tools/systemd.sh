#!/bin/sh
exec scripts/apt.sh "$1" systemd-analyze systemd
