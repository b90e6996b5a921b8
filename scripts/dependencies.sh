# Sourced by ./dev, in the repository root. `require GROUP...` installs what is missing of the groups
# build, test, bench, instrumented, lint and python, and sets up the environment so that CMake and the
# shell find it.

packages() {
  case $1/$2 in
    apt/build)
      echo ccache clang-22 cmake libbenchmark-dev libclang-22-dev libcli11-dev libfmt-dev \
        libgmock-dev libgtest-dev libopenblas0-openmp libpng-dev libtbb-dev libxxhash-dev \
        libzstd-dev lld-22 llvm-22-dev ninja-build nlohmann-json3-dev python3-pip zlib1g-dev
      ;;
    apt/bench) echo ocl-icd-libopencl1 opencl-c-headers pocl-opencl-icd ;;
    apt/test) echo gdb llvm-22-tools qemu-user ;;
    apt/instrumented) echo libclang-rt-22-dev ;;
    apt/lint) echo clang-format-22 clang-tidy-22 git ;;
    apt/python) echo python3-dev python3-venv ;;

    conda/build)
      echo benchmark ccache clangdev=22 clangxx=22 cli11 cmake dlpack fmt gmock gtest libopenblas \
        libpng libxml2-devel lld=22 llvmdev=22 ninja nlohmann_json tbb-devel xxhash zlib zstd
      ;;
    # PoCL is left to the system: conda-forge's build of it may pin another version of LLVM.
    conda/bench) echo opencl-headers ;;
    conda/test) echo llvm-tools=22 ;;
    conda/instrumented) echo compiler-rt=22 llvm-tools=22 ;;
    conda/lint) echo clang-tools=22 ;;
    conda/python) echo python ;;

    brew/build)
      echo ccache cli11 cmake dlpack fmt google-benchmark googletest libpng llvm@22 ninja \
        nlohmann-json openblas tbb xxhash zstd
      ;;
    brew/bench) echo opencl-headers opencl-icd-loader pocl ;;
    brew/instrumented) echo llvm@22 ;;
    brew/lint) echo llvm@22 ;;
    brew/python) echo python ;;
  esac
}

# Prints the packages of the groups for which the given test fails.
missing() {
  local manager=$1 is_installed=$2 group package
  shift 2
  for group; do
    for package in $(packages "$manager" "$group"); do
      $is_installed "$package" || echo "$package"
    done
  done
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

in_apt() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
in_conda() { compgen -G "$conda_prefix/conda-meta/${1%=*}-[0-9]*.json" >/dev/null; }
in_brew() { brew list --versions "$1" >/dev/null; }

conda_prefix=$PWD/.cache/conda
conda_client() { command -v micromamba || command -v mamba || command -v conda; }

apt_update() {
  if [[ -z ${apt_updated:-} ]]; then as_root apt-get update -qq; fi
  apt_updated=yes
}

apt_has_llvm() {
  command -v apt-get >/dev/null || return 1
  in_apt llvm-22-dev && return
  apt_update
  apt-cache show llvm-22-dev >/dev/null 2>&1
}

require_from_apt() {
  local wanted
  wanted=$(missing apt in_apt "$@")
  [[ -n $wanted ]] || return 0
  echo "Installing" $wanted
  apt_update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $wanted
}

require_from_conda() {
  local wanted action=create
  wanted=$(missing conda in_conda "$@")
  if [[ -d $conda_prefix/conda-meta ]]; then action=install; fi
  if [[ -n $wanted ]]; then
    echo "Installing in $conda_prefix:" $wanted
    "$(conda_client)" $action --yes --quiet --prefix "$conda_prefix" --override-channels \
      --channel conda-forge $wanted
  fi
  use_prefix "$conda_prefix"
}

require_from_brew() {
  local wanted
  wanted=$(missing brew in_brew "$@")
  if [[ -n $wanted ]]; then brew install $wanted; fi
  use_prefix "$(brew --prefix)"
  use_prefix "$(brew --prefix llvm@22)"
  # Xcode's C++ library lacks parts of C++20.
  export CC=${CC:-$(brew --prefix llvm@22)/bin/clang} CXX=${CXX:-$(brew --prefix llvm@22)/bin/clang++}
}

use_prefix() {
  export PATH=$1/bin:$PATH CMAKE_PREFIX_PATH=$1${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
}

require_environment() {
  local folder=$1 requirements=$2
  if ! cmp -s "$requirements" "$folder/requirements.txt"; then
    echo "Installing $requirements in $folder"
    python3 -m venv "$folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
    cp "$requirements" "$folder/requirements.txt"
  fi
}

# Debian 12 has no libdispatch, on which the SDK for Metal programs stands.
require_dispatch() {
  [[ $(uname) == Linux && ! -e .cache/dispatch/lib/libdispatch.so ]] || return 0
  conda_client >/dev/null || return 0
  echo "Installing libdispatch in .cache/dispatch"
  "$(conda_client)" create --yes --quiet --prefix "$PWD/.cache/dispatch" --override-channels \
    --channel conda-forge --no-deps libdispatch
}

# The SDK's tests build on metal-cpp, which this wheel for Macs carries.
require_metal_cpp() {
  [[ $(uname) == Linux && ! -d .cache/metal-cpp/mlx/include/metal_cpp ]] || return 0
  echo "Installing metal-cpp in .cache/metal-cpp"
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --upgrade \
    --only-binary :all: --platform macosx_26_0_arm64 --target .cache/metal-cpp mlx-metal==0.32.5
}

require_python_tools() {
  require_environment .venv scripts/requirements.txt
  export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH
}

package_manager() {
  if [[ -d $conda_prefix/conda-meta ]]; then echo conda
  elif apt_has_llvm >&2; then echo apt
  elif conda_client >/dev/null; then echo conda
  elif command -v brew >/dev/null; then echo brew
  else echo none
  fi
}

require() {
  case ${INGOT_PACKAGES:-$(package_manager)} in
    apt) require_from_apt "$@" ;;
    conda) require_from_conda "$@" ;;
    brew) require_from_brew "$@" ;;
    *)
      echo "Installing nothing. This needs your system's equivalents of these Debian packages:" >&2
      echo " " $(missing apt false "$@") >&2
      ;;
  esac
  if [[ " $* " == *" python "* ]]; then require_python_tools; fi
  if [[ " $* " == *" build "* ]]; then require_dispatch; fi
  if [[ " $* " == *" test "* ]]; then require_metal_cpp; fi
}
