# Sourced by ./dev, in the repository root. A wheel that the system's compiler builds needs a C library
# as new as the system's, so on Linux conda-forge's toolchain builds it against glibc 2.28.

manylinux_prefix=$PWD/.cache/manylinux

# Later builds of oneTBB need a newer C++ library than manylinux_2_28 has.
manylinux_packages() {
  echo auditwheel ccache clangdev=22 clangxx=22 cli11 cmake fmt libpng lld=22 llvmdev=22 ninja \
    nlohmann_json patchelf pip tbb-devel=2021.7 xxhash zlib zstd-static \
    "sysroot_linux-$([[ $(uname -m) == aarch64 ]] && echo aarch64 || echo 64)=2.28"
}

require_manylinux_tools() {
  local version action=create
  if ! conda_client >/dev/null; then
    echo "./dev wheel needs micromamba, mamba or conda; 'pip wheel .' builds for this system alone" >&2
    return 1
  fi
  # A wheel for 3.12 has the stable ABI, and so serves every later version too.
  version=$("${PYTHON:-python3}" -c 'import sys; print("3.%d" % min(sys.version_info.minor, 12))')
  if [[ -d $manylinux_prefix/conda-meta ]]; then action=install; fi
  "$(conda_client)" $action --yes --quiet --prefix "$manylinux_prefix" --override-channels \
    --channel conda-forge $(manylinux_packages) "python=$version"
}

build_manylinux_wheel() (
  require_manylinux_tools
  require_dispatch
  local prefix=$manylinux_prefix raw=build-wheel/unrepaired
  # The toolchain's default options would write its own folder into every run path.
  local toolchain="--no-default-config --sysroot=$prefix/$(uname -m)-conda-linux-gnu/sysroot"
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix LD_LIBRARY_PATH=$prefix/lib \
    CC=clang CXX=clang++ CFLAGS=$toolchain CXXFLAGS="$toolchain -ffile-prefix-map=$PWD=." \
    LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,libstdc++.a -Wl,--as-needed" \
    CMAKE_CXX_COMPILER_LAUNCHER=ccache
  export OBJCXXFLAGS=$CXXFLAGS
  unset PYTHONPATH VIRTUAL_ENV
  rm -rf $raw
  python -m pip wheel --no-deps --wheel-dir $raw . \
    --config-settings 'build-dir=build-wheel/manylinux-{wheel_tag}' \
    --config-settings "cmake.define.INGOT_LLVM_CONFIG=$prefix/bin/llvm-config" \
    --config-settings "cmake.define.INGOT_ZSTD=$prefix/lib/libzstd.a" \
    --config-settings cmake.define.ZLIB_USE_STATIC_LIBS=ON \
    --config-settings cmake.define.INGOT_WHEEL_HOLDS_TBB=OFF
  # This refuses a wheel that needs anything newer. It also copies oneTBB in under a name of its own,
  # so that no other package gets that copy in place of the one that it was built with.
  auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir dist $raw/*.whl
)

build_wheel() {
  if [[ $(uname) == Linux ]]; then
    build_manylinux_wheel
    return
  fi
  require build
  choose_compiler
  CMAKE_CXX_COMPILER_LAUNCHER=ccache "${PYTHON:-python3}" -m pip wheel --no-deps --wheel-dir dist \
    --config-settings 'build-dir=build-wheel/{wheel_tag}' .
}
