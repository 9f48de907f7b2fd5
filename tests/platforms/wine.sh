#!/usr/bin/env bash
# Runs pytest in a Windows CPython under wine, on the built wheel, with no network but loopback.
# Usage: wine.sh VENV [pytest's arguments]. It needs Linux on x86-64, root, wine, micromamba, gcc, iproute2 and git.
set -euo pipefail
bin=$(realpath "$1")/bin work=$(realpath "$1")/windows
shift
python=$work/python
windows_path() { echo "Z:${1//\//\\}"; }

if [[ ! -e $python/python.exe ]]; then
  rm -rf "$python"
  micromamba create --yes --quiet --root-prefix "$work/conda" --prefix "$python" --platform win-64 \
    --override-channels --channel conda-forge python=3.12
  rm -r "$python/lib" # pip, in a folder whose name clashes with Lib
fi
# Both call functions that wine lacks, and Python does without them.
echo 'import sys, _winapi; sys.modules["_wmi"] = None; del _winapi.CopyFile2' >"$python/Lib/sitecustomize.py"
rm -rf "$work/dist"
"$bin/uv" build --quiet --wheel --out-dir "$work/dist"
"$bin/uv" pip install --quiet --python "$bin/python" --python-platform x86_64-pc-windows-msvc --python-version 3.12 \
  --only-binary :all: --reinstall-package gitmem --target "$python/Lib/site-packages" "$(echo "$work"/dist/*.whl)[dev,semantic]"

temporary=$(mktemp -d --tmpdir=/dev/shm)
trap 'wineserver --kill || true; rm -rf "$temporary"' EXIT
# Microsoft's own C runtime comes with the Python. Wine's lacks functions that numpy calls.
export HOME=$work WINEPREFIX=$work/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe=;ucrtbase=n,b" LANG=C.UTF-8
WINEPATH="$(windows_path "$python");$(windows_path "$python/Library/bin")"
export WINEPATH TMPDIR=$temporary
unset PYTHONDONTWRITEBYTECODE PYTHONUTF8 PYTHONIOENCODING

# Wheels that are built with Rust need this library, which wine 8 lacks. Its one function is forwarded.
random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -e $random ]]; then
  unshare --net sh -c 'wineboot --init; winecfg -v win10; wineserver --wait' >/dev/null 2>&1
fi
if [[ ! -e $random ]]; then
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$temporary/random.def"
  echo 'int unused;' | gcc -c -x c - -o "$temporary/random.o" -fno-ident -fno-asynchronous-unwind-tables
  objcopy -O pe-x86-64 "$temporary/random.o"
  ld -m i386pep --shared -e 0 -o "$random" "$temporary/random.o" "$temporary/random.def"
fi

# Without wine's device drivers, a look at a file takes half the time.
WINEDLLOVERRIDES+=";winedevice.exe,mountmgr.sys="
# -P keeps the checkout off the import path. Output goes through a pipe, since wine makes a console of a terminal.
LINUX_GIT=$(command -v git) unshare --net sh -c 'ip link set lo up; exec wine "$@"' - \
  "$python/python.exe" -P -m pytest -p no:cacheprovider --color=no "$@" </dev/null 2>&1 | cat
