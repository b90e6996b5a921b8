#include "compiler/frontend/builtin_arguments.hpp"

#include <array>

#include "compiler/ir/primitives.hpp"
#include "protocol/launch.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::kSimdWidth;
namespace {

constexpr unsigned kQuadWidth = 4;

template <Primitive kPrimitive>
Value* geometry(IRBuilderBase& builder, unsigned axis) {
  return create_geometry_call(builder, kPrimitive, axis);
}

template <unsigned kValue>
Value* fixed(IRBuilderBase& builder, unsigned /*axis*/) {
  return builder.getInt32(kValue);
}

template <unsigned kWidth>
Value* lane(IRBuilderBase& builder, unsigned /*axis*/) {
  return builder.CreateURem(geometry<Primitive::thread_index>(builder, 0),
                            builder.getInt32(kWidth));
}

template <unsigned kWidth>
Value* subgroup(IRBuilderBase& builder, unsigned /*axis*/) {
  return builder.CreateUDiv(geometry<Primitive::thread_index>(builder, 0),
                            builder.getInt32(kWidth));
}

template <Primitive kSize, unsigned kWidth>
Value* subgroup_count(IRBuilderBase& builder, unsigned /*axis*/) {
  Value* threads = geometry<kSize>(builder, 0);
  threads = builder.CreateNUWMul(threads, geometry<kSize>(builder, 1));
  threads = builder.CreateNUWMul(threads, geometry<kSize>(builder, 2));
  return builder.CreateUDiv(builder.CreateNUWAdd(threads, builder.getInt32(kWidth - 1)),
                            builder.getInt32(kWidth));
}

constexpr std::array kBuiltins = std::to_array<BuiltinArgument>({
    {"thread_position_in_grid", 3, geometry<Primitive::position>},
    {"thread_position_in_threadgroup", 3, geometry<Primitive::local_id>},
    {"threadgroup_position_in_grid", 3, geometry<Primitive::group_id>},
    {"threads_per_grid", 3, geometry<Primitive::grid_size>},
    {"threads_per_threadgroup", 3, geometry<Primitive::group_size>},
    {"dispatch_threads_per_threadgroup", 3, geometry<Primitive::dispatch_size>},
    {"threadgroups_per_grid", 3, geometry<Primitive::group_count>},
    {"grid_origin", 3, fixed<0>},
    {"grid_size", 3, geometry<Primitive::grid_size>},
    {"thread_index_in_threadgroup", 1, geometry<Primitive::thread_index>},
    {"thread_index_in_simdgroup", 1, lane<kSimdWidth>},
    {"thread_index_in_quadgroup", 1, lane<kQuadWidth>},
    {"simdgroup_index_in_threadgroup", 1, subgroup<kSimdWidth>},
    {"quadgroup_index_in_threadgroup", 1, subgroup<kQuadWidth>},
    {"simdgroups_per_threadgroup", 1, subgroup_count<Primitive::group_size, kSimdWidth>},
    {"quadgroups_per_threadgroup", 1, subgroup_count<Primitive::group_size, kQuadWidth>},
    {"dispatch_simdgroups_per_threadgroup", 1,
     subgroup_count<Primitive::dispatch_size, kSimdWidth>},
    {"dispatch_quadgroups_per_threadgroup", 1,
     subgroup_count<Primitive::dispatch_size, kQuadWidth>},
    {"threads_per_simdgroup", 1, fixed<kSimdWidth>},
    {"thread_execution_width", 1, fixed<kSimdWidth>},
});

}  // namespace

const BuiltinArgument* find_builtin_argument(StringRef attribute) {
  const auto* found = find_if(
      kBuiltins, [&](const BuiltinArgument& known) { return known.attribute == attribute; });
  return found == kBuiltins.end() ? nullptr : found;
}

}  // namespace ingot::compiler
