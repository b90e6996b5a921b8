#include "compiler/cpu/vectorize/matrix_unit.hpp"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <array>

#include "compiler/cpu/vectorize/lanes.hpp"
#include "compiler/failure.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

enum class UnitStep : std::uint8_t { start, load_sums, add_product, store_sums, end };

constexpr unsigned kTileSide = 16;
constexpr std::uint64_t kTileRowBytes = kTileSide * kMatrixUnitWordBytes;
constexpr std::uint64_t kMatrixRowBytes = 2 * kTileRowBytes;
/// The sums are in the tiles before these, and each factor has two.
constexpr unsigned kLeftTile = 4;
constexpr unsigned kRightTile = 6;

/// All eight tiles at their largest, as `ldtilecfg` takes it.
Value* tile_configuration(Module& module) {
  constexpr std::size_t kWidthsAt = 16;
  constexpr std::size_t kHeightsAt = 48;
  std::array<std::uint8_t, 64> bytes = {1};
  for (const std::size_t tile : seq(8)) {
    bytes[kWidthsAt + 2 * tile] = kTileRowBytes;
    bytes[kHeightsAt + tile] = kTileSide;
  }
  Constant* value = ConstantDataArray::get(module.getContext(), bytes);
  return new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                            GlobalValue::PrivateLinkage, value);
}

}  // namespace

void emit_matrix_unit_step(Lanes& lanes, CallInst& call) {
  IRBuilder<>& builder = lanes.builder;
  const auto is_uniform = [&](Value* argument) { return lanes.analysis.is_uniform(argument); };
  if (!all_of(call.args(), is_uniform) || lanes.width != 2 * kTileSide)
    internal_error("the matrix unit needs a SIMD-group whose lanes agree");
  const auto move = [&](Intrinsic::ID id, unsigned tile, unsigned matrix, unsigned down,
                        unsigned across) {
    Value* corner = byte_offset(builder, lanes.scalar(call.getArgOperand(matrix)),
                                down * kTileSide * kMatrixRowBytes + across * kTileRowBytes);
    builder.CreateIntrinsic(id, {builder.getInt8(tile), corner, builder.getInt64(kMatrixRowBytes)});
  };
  const auto move_sums = [&](Intrinsic::ID id) {
    for (const unsigned tile : seq(4)) move(id, tile, 1, tile / 2, tile % 2);
  };
  switch (static_cast<UnitStep>(cast<ConstantInt>(call.getArgOperand(0))->getZExtValue())) {
    case UnitStep::start:
      builder.CreateIntrinsic(Intrinsic::x86_ldtilecfg,
                              {tile_configuration(*lanes.step().getParent())});
      return;
    case UnitStep::load_sums: return move_sums(Intrinsic::x86_tileloadd64);
    case UnitStep::store_sums: return move_sums(Intrinsic::x86_tilestored64);
    case UnitStep::end: builder.CreateIntrinsic(Intrinsic::x86_tilerelease, {}); return;
    case UnitStep::add_product: break;
  }
  for (const unsigned along : seq(2)) {
    for (const unsigned tile : seq(4)) {
      const unsigned down = tile / 2, across = tile % 2;
      if (across == 0) move(Intrinsic::x86_tileloadd64, kLeftTile + down, 1, down, along);
      // The right factor streams, and should not push the left one out of the first-level cache.
      if (down == 0) move(Intrinsic::x86_tileloaddt164, kRightTile + across, 2, along, across);
      builder.CreateIntrinsic(Intrinsic::x86_tdpbf16ps,
                              {builder.getInt8(tile), builder.getInt8(kLeftTile + down),
                               builder.getInt8(kRightTile + across)});
    }
  }
}

}  // namespace ingot::compiler
