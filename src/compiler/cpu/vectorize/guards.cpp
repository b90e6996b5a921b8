#include "compiler/cpu/vectorize/guards.hpp"

#include "compiler/bounds/careful_access.hpp"
#include "compiler/bounds/lookup.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;

std::optional<Guard> Guard::of(Lanes& lanes, Instruction& instruction) {
  Value* address = getLoadStorePointerOperand(&instruction);
  const std::optional<Bounds> bounds = address ? bounds_in(address) : std::nullopt;
  if (!bounds) return std::nullopt;
  return Guard(lanes, instruction, cast<CallInst>(address)->getArgOperand(0), *bounds);
}

std::optional<Bounds> Guard::common_bounds() const {
  if (!lanes_.analysis.is_uniform(bounds_.begin) || !lanes_.analysis.is_uniform(bounds_.end)) {
    return std::nullopt;
  }
  return Bounds{lanes_.scalar(bounds_.begin), lanes_.scalar(bounds_.end), bounds_.is_guess};
}

Bounds Guard::final_bounds(LaneReader& reader) const {
  Value* begin = reader(bounds_.begin);
  const Bounds own{begin, reader(bounds_.end)};
  if (!bounds_.is_guess) return own;
  Value* address = reader(pointer_);
  const auto search = [&] {
    const Bounds found = look_up_bounds(lanes_.builder, address, isa<StoreInst>(access_),
                                        argument_of(lanes_.step(), StepArgument::block),
                                        argument_of(lanes_.step(), StepArgument::scratch));
    return Parts{found.begin, found.end};
  };
  const Parts limits = lanes_.choose(
      create_inside_test(lanes_.builder, address, 1, own),
      [&] { return Parts{own.begin, own.end}; }, search);
  return {limits[0], limits[1]};
}

std::optional<IndexedAddress> Guard::indexed_address() const {
  const IndexedAddress address = IndexedAddress::of(pointer_, access_.getDataLayout());
  if (!address.index || !address.index->getType()->isIntegerTy(32) ||
      !lanes_.analysis.is_uniform(address.base) || !common_bounds()) {
    return std::nullopt;
  }
  // The limit takes longer to compute than a test of the address, so it has to serve many rounds of
  // a loop, or all the vectors that use a buffer.
  const Loop* loop = lanes_.analysis.tree().loops().getLoopFor(access_.getParent());
  const bool is_reused = loop ? loop->isLoopInvariant(address.base) : isa<LoadInst>(address.base);
  return is_reused ? std::optional(address) : std::nullopt;
}

Value* Guard::admits_lanes(Mask mask) const {
  IRBuilder<>& builder = lanes_.builder;
  std::optional<Bounds> bounds = common_bounds();
  if (!bounds) {
    Value* begins = lanes_.vector(bounds_.begin);
    bounds = {begins, lanes_.vector(bounds_.end)};
  }
  Value* inside =
      create_inside_test(builder, lanes_.vector(pointer_), accessed_bytes(access_), *bounds);
  // An inactive lane may hold poison, which would spread to the whole integer.
  Value* outside =
      builder.CreateNot(builder.CreateBitCast(builder.CreateFreeze(inside), lanes_.mask_type()));
  return builder.CreateIsNull(builder.CreateAnd(outside, mask.bits));
}

Value* Guard::access_once(LaneReader& reader) const {
  IRBuilder<>& builder = lanes_.builder;
  Value* address = reader(pointer_);
  Value* stored = isa<StoreInst>(access_) ? reader(access_.getOperand(0)) : nullptr;
  const Bounds bounds = *common_bounds();
  const auto as_it_is = [&] {
    if (!stored) return Parts{lanes_.copy_with(access_, {address}, access_.getType())};
    lanes_.copy_with(access_, {stored, address}, access_.getType());
    return Parts();
  };
  const auto carefully = [&] {
    const Bounds last = final_bounds(reader);
    if (!stored) return Parts{load_carefully(builder, access_.getType(), address, last)};
    store_carefully(builder, stored, address, last);
    return Parts();
  };
  const Parts loaded = lanes_.choose(
      create_inside_test(builder, address, accessed_bytes(access_), bounds), as_it_is, carefully);
  return stored ? nullptr : loaded.front();
}

}  // namespace ingot::compiler
