// The names of the features that Ingot does not implement. Declaring them lets a file that mixes
// them with compute kernels parse as it does on a Mac. The compiler knows these namespaces by their
// mark: it excuses the errors that the missing members cause, refuses a kernel that needs one of
// these types, and lets a name of the user's own hide one from here.
#ifndef __INGOT_UNAVAILABLE_H
#define __INGOT_UNAVAILABLE_H

#define __INGOT_UNAVAILABLE(feature) __attribute__((annotate("unavailable", feature)))

// A resource takes 8 bytes of an argument buffer, so the members after it keep their offsets.
#define __INGOT_HANDLE(name) \
  struct name {              \
    ulong __handle;          \
  };

namespace __ingot::unavailable {

namespace __INGOT_UNAVAILABLE("multisample textures") __multisampling {

#define __INGOT_TEXTURE(name)                                               \
  template <class _T, metal::access = metal::access::read,                  \
            metal::memory_coherence = metal::memory_coherence_threadgroup> \
  __INGOT_HANDLE(name)
__INGOT_TEXTURE(texture2d_ms)
__INGOT_TEXTURE(texture2d_ms_array)
__INGOT_TEXTURE(depth2d_ms)
__INGOT_TEXTURE(depth2d_ms_array)
#undef __INGOT_TEXTURE

}  // namespace __INGOT_UNAVAILABLE("multisample textures")__multisampling

namespace __INGOT_UNAVAILABLE("sparse textures") __sparse {

template <class _T>
struct sparse_color {};

}  // namespace __INGOT_UNAVAILABLE("sparse textures")__sparse

namespace __INGOT_UNAVAILABLE("graphics stages") __graphics {

template <class _T>
_T dfdx(_T);
template <class _T>
_T dfdy(_T);
template <class _T>
_T fwidth(_T);
void discard_fragment();
uint get_num_samples();
float2 get_sample_position(uint);

template <class _T, class _Perspective>
struct interpolant {};
namespace interpolation {
struct perspective {};
struct no_perspective {};
}  // namespace interpolation
template <class _T>
struct vertex_value {};
template <class _T>
struct patch_control_point {};

struct imageblock_layout_implicit {};
struct imageblock_layout_explicit {};
enum class imageblock_data_rate { color, sample };
template <class _T, class _Layout = void>
struct imageblock {};
template <class _T, class _Layout>
struct imageblock_slice {};

enum class topology { point, line, triangle };
template <class _Vertex, class _Primitive, uint _Vertices, uint _Primitives, topology>
struct mesh {};
struct mesh_grid_properties {};

struct rasterization_rate_map_data {};
struct rasterization_rate_map_decoder {};

}  // namespace __INGOT_UNAVAILABLE("graphics stages")__graphics

namespace __INGOT_UNAVAILABLE("indirect command buffers") __commands {

__INGOT_HANDLE(command_buffer)
__INGOT_HANDLE(compute_pipeline_state)
__INGOT_HANDLE(render_pipeline_state)
__INGOT_HANDLE(depth_stencil_state)
struct compute_command {};
struct render_command {};
enum class primitive_type { point, line, line_strip, triangle, triangle_strip };

}  // namespace __INGOT_UNAVAILABLE("indirect command buffers")__commands

namespace __INGOT_UNAVAILABLE("visible function tables") __tables {

template <class _Signature>
__INGOT_HANDLE(visible_function_table)

}  // namespace __INGOT_UNAVAILABLE("visible function tables")__tables

namespace __INGOT_UNAVAILABLE("ray tracing") raytracing {

struct ray {};
struct instancing {};
struct triangle_data {};
struct curve_data {};
struct world_space_data {};
struct primitive_motion {};
struct instance_motion {};
struct extended_limits {};
template <uint _Count>
struct max_levels {};

template <class... _Tags>
__INGOT_HANDLE(acceleration_structure)
using primitive_acceleration_structure = acceleration_structure<>;
using instance_acceleration_structure = acceleration_structure<instancing>;
template <class... _Tags>
__INGOT_HANDLE(intersection_function_table)

template <class... _Tags>
struct intersection_result {};
template <class... _Tags>
struct intersection_result_ref {};
template <class... _Tags>
struct intersector {
  using result_type = intersection_result<_Tags...>;
};
template <class... _Tags>
struct intersection_query {};
struct intersection_params {};

enum class intersection_type { none, triangle, bounding_box, curve };
enum class geometry_type { none, triangle, bounding_box, curve, all };
enum class forced_opacity { none, opaque, non_opaque };
enum class winding { clockwise, counterclockwise };
enum class triangle_cull_mode { none, front, back };
enum class geometry_cull_mode { none, triangle, bounding_box, curve };
enum class opacity_cull_mode { none, opaque, non_opaque };

}  // namespace __INGOT_UNAVAILABLE("ray tracing")raytracing

namespace __INGOT_UNAVAILABLE("the tensor formats of Metal 4.1") __formats {

struct int2b_format {};
struct uint2b_format {};
struct metal_fp4_e2m1_format {};
struct metal_fp8_e4m3_format {};
struct metal_fp8_e5m2_format {};
struct metal_fp8_ue8m0_format {};
struct tensor_plane_data {};
struct tensor_plane_scales {};
template <class _Plane, class _Element, size_t... _Blocks>
struct tensor_blockwise {};

}  // namespace __INGOT_UNAVAILABLE("the tensor formats of Metal 4.1")__formats

using namespace __multisampling;
using namespace __sparse;
using namespace __graphics;
using namespace __commands;
using namespace __tables;
using namespace __formats;

}  // namespace __ingot::unavailable

namespace metal {
using namespace __ingot::unavailable;
}

#undef __INGOT_HANDLE
#undef __INGOT_UNAVAILABLE

#endif
