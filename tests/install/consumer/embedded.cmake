ingot_add_metal_library(scaling
  SOURCE ${CMAKE_CURRENT_LIST_DIR}/kernels/scale.metal
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_LIST_DIR}/kernels/include
  DEFINES OFFSET=1)

ingot_add_metal_library(negation
  BODY ${CMAKE_CURRENT_LIST_DIR}/kernels/negate.body
  INPUTS x=T
  OUTPUTS y=T
  TEMPLATES T=float32)
