#!/bin/sh
# Usage: envs/create.sh FILE FOLDER. Builds the environment that FILE describes in FOLDER.
set -eu

for tool in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    if [ -n "$tool" ] && command -v "$tool" >/dev/null; then
        rm -rf "$2"
        exec "$tool" env create --yes --quiet --file "$1" --prefix "$PWD/$2"
    fi
done

cat >&2 <<'MESSAGE'
pesweep needs one of micromamba, mamba or conda, and found none.
micromamba is one small file, and needs no administrator:
  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
Install it, open a new terminal, and run this command again.
MESSAGE
exit 1
