#!/bin/sh
# Usage: envs/create.sh FILE FOLDER. Builds the environment that FILE describes in FOLDER.
set -eu

tool=
for name in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    if [ -z "$tool" ] && [ -n "$name" ] && command -v "$name" >/dev/null; then tool=$name; fi
done
if [ -z "$tool" ]; then
    cat >&2 <<'MESSAGE'
pesweep needs one of micromamba, mamba or conda, and found none.
micromamba is one small file, and needs no administrator:
  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
Install it, open a new terminal, and run this command again.
MESSAGE
    exit 1
fi

# conda and Snakemake put an environment's path into commands unquoted. Where this folder's path
# would not survive that, the environment goes into the user's cache, and FOLDER links to it.
plain() { [ -z "$(printf %s "$1" | LC_ALL=C tr -d 'A-Za-z0-9/._+@-')" ]; }
prefix=$PWD/$2
if ! plain "$prefix"; then
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/pesweep/$(printf %s "$PWD" | cksum | cut -d' ' -f1)$2
    if ! plain "$prefix"; then
        echo "conda cannot work in $prefix. Set XDG_CACHE_HOME to a path without spaces or accents." >&2
        exit 1
    fi
fi

rm -rf "$2" "$prefix"
echo "Building $2 from $1"
"$tool" env create --yes --quiet --file "$1" --prefix "$prefix"
[ -e "$2" ] || ln -s "$prefix" "$2"
