// Shuffles are cheap within 16-byte blocks and dear across them. So whole blocks are moved once,
// which folds into the loads and stores, and the rest is rounds of in-block shuffles.
#include "compiler/cpu/vectorize/transpose.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>

namespace ingot::compiler {
using namespace llvm;
namespace {

unsigned length_of(const Value* vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

/// Elements in a block, or 0 where blocks do not help.
unsigned block_length(const Value* vector, unsigned width, unsigned members) {
  const unsigned bits = vector->getType()->getScalarSizeInBits();
  const bool regular = isPowerOf2_32(members) && isPowerOf2_32(bits) && bits <= 64;
  return regular && 128 / bits <= width ? 128 / bits : 0;
}

/// Keeps LLVM from merging two rounds into one shuffle across blocks, which costs several.
Value* fenced(IRBuilderBase& builder, Value* vector) {
  auto* words =
      FixedVectorType::get(builder.getFloatTy(), vector->getType()->getPrimitiveSizeInBits() / 32);
  return builder.CreateBitCast(
      builder.CreateArithmeticFence(builder.CreateBitCast(vector, words), words),
      vector->getType());
}

/// The lower or the upper halves of two vectors' blocks, element by element in turns.
Value* interleave(IRBuilderBase& builder, Value* even, Value* odd, unsigned half, unsigned block) {
  const unsigned width = length_of(even);
  return fenced(builder, permute(builder, even, odd, width, [&](unsigned at) {
                  return at % 2 * width + at / block * block + (half * block + at % block) / 2;
                }));
}

/// Each round moves the top bit of an element's place to the bottom, so the thread's bits all get
/// there. x86 interleaves short elements in one instruction, but needs several to separate them.
Parts unzip_by_interleaving(IRBuilderBase& builder, Parts vectors, unsigned block) {
  const std::size_t pairs = vectors.size() / 2;
  for (unsigned moved = 1; moved < block; moved *= 2) {
    Parts next;
    for (const std::size_t index : seq(vectors.size())) {
      next.push_back(
          interleave(builder, vectors[index / 2], vectors[index / 2 + pairs], index % 2, block));
    }
    vectors = next;
  }
  return vectors;
}

/// Separates the even elements of two vectors from the odd ones.
Parts unzip_pair(IRBuilderBase& builder, const Parts& vectors, unsigned block) {
  const unsigned width = length_of(vectors[0]);
  Parts parts;
  for (const unsigned parity : {0, 1}) {
    parts.push_back(permute(builder, vectors[0], vectors[1], width, [&](unsigned at) {
      const unsigned source = at % block * 2 + parity;
      return source / block * width + at / block * block + source % block;
    }));
  }
  return parts;
}

Parts zip_up(IRBuilderBase& builder, const Parts& parts, unsigned block) {
  if (parts.size() == 1) return parts;
  std::array<Parts, 2> sides;
  for (const auto [index, part] : enumerate(parts)) sides[index % 2].push_back(part);
  for (Parts& side : sides) side = zip_up(builder, side, block);
  Parts vectors;
  for (const auto [even, odd] : zip_equal(sides[0], sides[1])) {
    for (const unsigned half : {0, 1})
      vectors.push_back(interleave(builder, even, odd, half, block));
  }
  return vectors;
}

}  // namespace

Value* permute(IRBuilderBase& builder, Value* first, Value* second, unsigned count,
               function_ref<int(unsigned)> source) {
  return builder.CreateShuffleVector(first, second, map_to_vector(seq(count), source));
}

Parts rows_to_parts(IRBuilderBase& builder, Value* rows, unsigned members) {
  if (members == 1) return {rows};
  const unsigned width = length_of(rows) / members;
  const unsigned block = block_length(rows, width, members);
  const unsigned moved = std::max(block, 1U);
  Parts vectors;
  for (unsigned index = 0; index < members; ++index) {
    vectors.push_back(permute(builder, rows, width, [&](unsigned at) {
      return (at / moved * members + index) * moved + at % moved;
    }));
  }
  if (block == 0) return vectors;
  for (Value*& vector : vectors) vector = fenced(builder, vector);
  return members > 2 ? unzip_by_interleaving(builder, vectors, block)
                     : unzip_pair(builder, vectors, block);
}

Value* parts_to_rows(IRBuilderBase& builder, const Parts& parts) {
  if (parts.size() == 1) return parts.front();
  const unsigned members = parts.size();
  const unsigned width = length_of(parts[0]);
  const unsigned block = block_length(parts[0], width, members);
  const unsigned moved = std::max(block, 1U);
  Value* all = concatenateVectors(builder, block ? zip_up(builder, parts, block) : parts);
  return permute(builder, all, width * members, [&](unsigned at) {
    return at / moved % members * width + at / moved / members * moved + at % moved;
  });
}

}  // namespace ingot::compiler
