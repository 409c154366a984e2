#!/bin/sh
# Usage: require.sh java|postgres|chromium|curl...
# Installs what is missing with the system's package manager, if that needs no password.
# Otherwise it stops with the one command to run.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

present() {
    case $1 in
    java)
        version=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 |
            sed -n 's/.* version "\([0-9]*\).*/\1/p')
        [ "${version:-0}" -ge 17 ]
        ;;
    postgres) has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ;;
    chromium) { has chromium || has chromium-browser; } && has chromedriver ;;
    *) has "$1" ;;
    esac
}

package() {
    case $manager:$1 in
    apt-get:java)
        # The default one is 17 or later, except on the few releases that still offer 17 by name.
        if apt-cache show openjdk-17-jre-headless >/dev/null 2>&1; then
            echo openjdk-17-jre-headless
        else
            echo default-jre-headless
        fi
        ;;
    apt-get:postgres) echo postgresql ;;
    apt-get:chromium) echo chromium chromium-driver ;;
    dnf:java) echo java-21-openjdk-headless ;;
    dnf:postgres) echo postgresql-server ;;
    dnf:chromium | brew:chromium) echo chromium chromedriver ;;
    brew:java) echo temurin@21 ;;
    brew:postgres) echo postgresql ;;
    *) echo "$1" ;;
    esac
}

missing=
for need in "$@"; do present "$need" || missing="$missing $need"; done
[ -n "$missing" ] || exit 0
named=$(echo "$missing" | sed 's/java/Java 17 or later/')

for manager in apt-get dnf brew none; do has $manager && break; done
sudo="sudo "
if [ "$(id -u)" = 0 ] || [ "$manager" = brew ]; then sudo=; fi
packages() { for need in $missing; do package "$need"; done | tr '\n' ' ' | sed 's/ $//'; }

case $manager in
none)
    echo "Missing:$named. Install it with this system's package manager, then try again." >&2
    exit 1
    ;;
apt-get) refresh="${sudo}apt-get update -qq" install="apt-get install -y -qq --no-install-recommends" ;;
dnf) refresh='' install="dnf install -y" ;;
brew) refresh='' install="brew install" ;;
esac

if [ -z "$sudo" ] || sudo -n true 2>/dev/null; then
    echo "Installing what is missing:$named..."
    $refresh || true
    # shellcheck disable=SC2046,SC2086
    ${sudo}env DEBIAN_FRONTEND=noninteractive $install $(packages) >/dev/null && installed=yes
fi
for need in $missing; do
    present "$need" && continue
    if [ "$need" = java ] && [ -n "${installed:-}" ]; then
        echo "An older Java is still the one in use. Point JAVA_HOME at Java 17 or later." >&2
    else
        echo "Missing:$named. Run this, then try again:" >&2
        echo "    ${refresh:+$refresh && }$sudo$install $(packages)" >&2
    fi
    exit 1
done
