# The builds that check Ingot's own C++ with the host compiler's sanitizers. See docs/contributing.md.
set(INGOT_HOST_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=, as in address,undefined")
set(INGOT_COMPILER_TREE "" CACHE PATH "Another build tree, whose compiler and test kernels to use")

if(INGOT_HOST_SANITIZERS)
  add_compile_options(-fsanitize=${INGOT_HOST_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${INGOT_HOST_SANITIZERS})
  if(INGOT_HOST_SANITIZERS MATCHES thread AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # That part only replaces `operator new`, as some tests do themselves.
    add_link_options(-fno-sanitize-link-c++-runtime)
  endif()
  # Most of an unoptimized build is spent parsing these.
  set(ingot_slow_headers <algorithm> <chrono> <filesystem> <functional> <map> <mutex> <ranges> <thread>)
endif()

# A cached kernel belongs to the compiler's real path, so trees that link to one share the cache.
function(ingot_borrow_compiler)
  foreach(folder IN ITEMS libexec/ingot share/ingot/metal tests/cache)
    cmake_path(GET folder PARENT_PATH parent)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${parent})
    file(CREATE_LINK ${INGOT_COMPILER_TREE}/${folder} ${PROJECT_BINARY_DIR}/${folder} SYMBOLIC)
  endforeach()
  file(MAKE_DIRECTORY ${INGOT_COMPILER_TREE}/tests/cache)
endfunction()
