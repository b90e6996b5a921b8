#include "compiler/frontend/attribute_kinds.hpp"

#include <llvm/ADT/StringSwitch.h>

#include "compiler/frontend/builtin_arguments.hpp"

namespace ingot::compiler {

AttributeKind attribute_kind(llvm::StringRef name) {
  if (find_builtin_argument(name)) return AttributeKind::constant;
  return llvm::StringSwitch<AttributeKind>(name)
      .Cases({"kernel", "host_name", "max_total_threads_per_threadgroup"}, AttributeKind::constant)
      .Cases({"buffer", "threadgroup", "texture", "sampler", "id", "function_constant"},
             AttributeKind::deferred)
      .Cases({"visible",
              "stitchable",
              "function_groups",
              "user_annotation",
              "required_threads_per_threadgroup",
              "raster_order_group",
              "user",
              "attribute",
              "invariant",
              "flat",
              "shared",
              "center_perspective",
              "center_no_perspective",
              "centroid_perspective",
              "centroid_no_perspective",
              "sample_perspective",
              "sample_no_perspective",
              "index",
              "depth",
              "stencil",
              "point_size",
              "clip_distance",
              "primitive_culled",
              "patch",
              "early_fragment_tests",
              "post_depth_coverage",
              "max_total_threadgroups_per_mesh_grid",
              "alias_implicit_imageblock",
              "alias_implicit_imageblock_color"},
             AttributeKind::ignored)
      .Cases({"vertex",
              "fragment",
              "mesh",
              "object",
              "stage_in",
              "position",
              "color",
              "payload",
              "vertex_id",
              "instance_id",
              "base_vertex",
              "base_instance",
              "amplification_id",
              "amplification_count",
              "patch_id",
              "position_in_patch",
              "primitive_id",
              "front_facing",
              "point_coord",
              "barycentric_coord",
              "sample_id",
              "sample_mask",
              "render_target_array_index",
              "viewport_array_index",
              "imageblock_data",
              "pixel_position_in_tile",
              "pixels_per_tile",
              "tile_index"},
             AttributeKind::graphics)
      .Cases({"intersection", "origin", "direction", "min_distance", "max_distance", "distance",
              "accept_intersection", "continue_search", "geometry_id", "primitive_data", "opaque",
              "user_instance_id", "world_space_origin", "world_space_direction", "time",
              "object_to_world_transform", "world_to_object_transform", "curve_parameter"},
             AttributeKind::ray_tracing)
      .Default(AttributeKind::foreign);
}

}  // namespace ingot::compiler
