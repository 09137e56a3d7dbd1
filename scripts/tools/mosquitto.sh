#!/bin/sh
# Debian's MQTT broker, with the libraries that it needs. It is unpacked and not installed, as installing would start it.
set -eu
if ! command -v apt-get >/dev/null; then
    echo "The tests of delivery take mosquitto from Debian. Put mosquitto and mosquitto_passwd into $1/bin, and touch $1/.done." >&2
    exit 1
fi
mkdir -p "$1/bin"
cd "$1"
if [ "$(id -u)" = 0 ] && ! apt-cache show mosquitto >/dev/null 2>&1; then
    apt-get update -qq
fi
missing=$(apt-get install --simulate --no-install-recommends mosquitto | awk '$1 == "Inst" && $2 ~ /^lib/ { print $2 }')
# shellcheck disable=SC2086
apt-get download -qq -o APT::Sandbox::User=root mosquitto $missing
for package in *.deb; do
    dpkg-deb --extract "$package" unpacked
done
rm ./*.deb
for program in sbin/mosquitto bin/mosquitto_passwd; do
    cat >"bin/${program#*/}" <<WRAPPER
#!/bin/sh
root=\$(dirname "\$0")/../unpacked/usr
LD_LIBRARY_PATH=\$root/lib/$(uname -m)-linux-gnu exec "\$root/$program" "\$@"
WRAPPER
    chmod +x "bin/${program#*/}"
done
