#!/bin/sh
# Debian's Prometheus, which has promtool. It is unpacked and not installed, as installing would start a server.
set -eu
if ! command -v apt-get >/dev/null; then
    echo "The tests of the dashboards take Prometheus from Debian. Put prometheus and promtool into $1/bin, and touch $1/.done." >&2
    exit 1
fi
mkdir -p "$1/bin"
cd "$1"
if [ "$(id -u)" = 0 ] && ! apt-cache show prometheus >/dev/null 2>&1; then
    apt-get update -qq
fi
# From Debian 13 on, promtool is a package of its own.
apt-get download -qq -o APT::Sandbox::User=root $(apt-cache search --names-only '^(prometheus|promtool)$' | cut -d' ' -f1)
for package in *.deb; do
    dpkg-deb --extract "$package" unpacked
done
mv unpacked/usr/bin/prometheus unpacked/usr/bin/promtool bin
rm -rf unpacked ./*.deb
