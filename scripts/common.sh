# shellcheck shell=bash
# The scripts share these functions. Sourcing this file moves to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

build_packages=(build-essential cmake pkg-config libcapstone-dev libdw-dev libelf-dev libjansson-dev
    libncurses-dev libsqlite3-dev libunwind-dev libvterm-dev zlib1g-dev)
octave_packages=(octave octave-dev)
test_packages=(chromium-driver clang default-jdk-headless file gfortran golang-go libblas3 libc6-dbg libcmocka-dev
    libeigen3-dev libjemalloc2 libtcmalloc-minimal4 libmpich-dev libomp-dev libopenmpi-dev lld locales man-db mpich
    octave-nan octave-vlfeat openmpi-bin python3-pytest python3-selenium r-base-dev r-cran-data.table r-cran-dplyr
    r-cran-matrix r-cran-pkgbuild r-cran-pkgload r-cran-rcpp r-cran-stringi runsc strace tmux valgrind zsh)
python_packages=(cython3 pybind11-dev python3-cffi python3-dev python3-greenlet python3-ipykernel python3-joblib
    python3-numpy python3-pandas python3-pybind11 python3-scipy python3-sklearn python3-venv)

# Installs those of the named Debian packages that are missing.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. Going on in the hope that you have the likes of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "Missing packages, and no sudo. Ask an administrator for: ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing missing Debian packages${as_root:+ with sudo}: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        "${missing[@]}" >&2
}

# build FOLDER [CMAKE OPTION...]: configures and builds the project in that folder.
build() {
    echo "Building in $1/" >&2
    cmake -S . -B "$@" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF >/dev/null
    cmake --build "$1" --parallel "$(nproc)" >&2
}

need_demo_packages() {
    need_packages "${build_packages[@]}" "${octave_packages[@]}"
}

need_test_packages() {
    need_packages "${build_packages[@]}" "${octave_packages[@]}" "${test_packages[@]}" "${python_packages[@]}"
}
