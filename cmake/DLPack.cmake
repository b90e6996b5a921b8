# Finds DLPack's header, of version 1.2 or later. Debian's and Ubuntu's are older, so where the system
# has none this takes the one that DLPack's makers ship in their Python package.
function(ingot_has_exchange_api result folder)
  file(STRINGS ${folder}/dlpack/dlpack.h found REGEX "DLPackExchangeAPIHeader")
  if(NOT found)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

macro(ingot_find_dlpack)
  find_path(INGOT_DLPACK_INCLUDE_DIR dlpack/dlpack.h HINTS ${PROJECT_BINARY_DIR}/dlpack
    PATH_SUFFIXES tvm_ffi/include VALIDATOR ingot_has_exchange_api ${ARGN})
endmacro()

ingot_find_dlpack()
if(NOT INGOT_DLPACK_INCLUDE_DIR)
  message(STATUS "Fetching DLPack's header with pip; INGOT_DLPACK_INCLUDE_DIR can name another")
  execute_process(COMMAND python3 -m pip install --quiet --disable-pip-version-check --no-deps
    --upgrade --only-binary :all: --target ${PROJECT_BINARY_DIR}/dlpack apache-tvm-ffi==0.1.16)
  ingot_find_dlpack(REQUIRED)
endif()
add_library(ingot_dlpack INTERFACE)
target_include_directories(ingot_dlpack SYSTEM INTERFACE ${INGOT_DLPACK_INCLUDE_DIR})
