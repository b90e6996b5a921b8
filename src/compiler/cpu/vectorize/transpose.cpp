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

/// Each round separates even elements from odd ones.
Parts unzip(IRBuilderBase& builder, const Parts& vectors, unsigned block) {
  if (vectors.size() == 1) return vectors;
  const unsigned width = length_of(vectors[0]);
  Parts parts(vectors.size());
  for (const unsigned parity : {0, 1}) {
    Parts picked;
    for (std::size_t pair = 0; pair < vectors.size(); pair += 2) {
      picked.push_back(permute(builder, vectors[pair], vectors[pair + 1], width, [&](unsigned at) {
        const unsigned source = at % block * 2 + parity;
        return source / block * width + at / block * block + source % block;
      }));
    }
    for (const auto [index, part] : enumerate(unzip(builder, picked, block))) {
      parts[2 * index + parity] = part;
    }
  }
  return parts;
}

Parts zip_up(IRBuilderBase& builder, const Parts& parts, unsigned block) {
  if (parts.size() == 1) return parts;
  const unsigned width = length_of(parts[0]);
  std::array<Parts, 2> sides;
  for (const auto [index, part] : enumerate(parts)) sides[index % 2].push_back(part);
  for (Parts& side : sides) side = zip_up(builder, side, block);
  Parts vectors;
  for (const auto [even, odd] : zip_equal(sides[0], sides[1])) {
    for (const unsigned half : {0, 1}) {
      vectors.push_back(permute(builder, even, odd, width, [&](unsigned at) {
        return at % 2 * width + at / block * block + (half * block + at % block) / 2;
      }));
    }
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
  return block ? unzip(builder, vectors, block) : vectors;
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
