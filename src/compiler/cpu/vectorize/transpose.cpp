// Shuffles are cheap within 16-byte blocks and dear across them. So whole blocks are moved once,
// which folds into the loads and stores, and the rest is rounds of in-block shuffles. AVX-512 picks
// any words of two registers in one instruction, and there each round halves the members instead.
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

/// Alternate runs of `run` elements go to alternate results.
Parts deal(IRBuilderBase& builder, Value* rows, unsigned members, unsigned run) {
  if (members == 1) return {rows};
  Parts parts(members);
  for (const unsigned parity : {0, 1}) {
    Value* half = permute(builder, rows, length_of(rows) / 2,
                          [&](unsigned at) { return (at / run * 2 + parity) * run + at % run; });
    for (const auto [index, part] :
         enumerate(deal(builder, fenced(builder, half), members / 2, run))) {
      parts[2 * index + parity] = part;
    }
  }
  return parts;
}

/// The reverse of `deal`.
Value* collate(IRBuilderBase& builder, const Parts& parts, unsigned run) {
  if (parts.size() == 1) return parts.front();
  std::array<Parts, 2> sides;
  for (const auto [index, part] : enumerate(parts)) sides[index % 2].push_back(part);
  Value* even = collate(builder, sides[0], run);
  Value* odd = collate(builder, sides[1], run);
  const unsigned length = length_of(even);
  return fenced(builder, permute(builder, even, odd, 2 * length, [&](unsigned at) {
                  return at / run % 2 * length + at / run / 2 * run + at % run;
                }));
}

/// How many neighbouring members fill a word, or all of them if that is fewer.
unsigned members_in_word(const Value* vector, unsigned members) {
  return std::clamp(32 / vector->getType()->getScalarSizeInBits(), 1U, members);
}

/// Short integers are nearly always widened next, and shifting them within a word does that too.
bool moves_as_words(const Value* vector, unsigned members) {
  const unsigned bits = vector->getType()->getScalarSizeInBits();
  return vector->getType()->isIntOrIntVectorTy() && (bits == 8 || bits == 16) &&
         members * bits % 32 == 0;
}

Parts unpack_words(IRBuilderBase& builder, const Parts& words, Type* element) {
  Parts parts;
  for (Value* word : words) {
    for (unsigned shift = 0; shift < 32; shift += element->getIntegerBitWidth()) {
      parts.push_back(builder.CreateTrunc(builder.CreateLShr(word, shift),
                                          word->getType()->getWithNewType(element)));
    }
  }
  return parts;
}

Parts pack_words(IRBuilderBase& builder, const Parts& parts) {
  const unsigned bits = parts[0]->getType()->getScalarSizeInBits();
  Parts words;
  for (const auto [index, part] : enumerate(parts)) {
    // One member that is poison must not spoil its neighbours.
    Value* wide =
        builder.CreateZExt(builder.CreateFreeze(part), part->getType()->getWithNewBitWidth(32));
    if (const unsigned shift = index * bits % 32; shift == 0) {
      words.push_back(wide);
    } else {
      words.back() = builder.CreateOr(words.back(), builder.CreateShl(wide, shift));
    }
  }
  return words;
}

Value* reinterpret(IRBuilderBase& builder, Value* vector, Type* element) {
  return builder.CreateBitCast(
      vector, FixedVectorType::get(element, vector->getType()->getPrimitiveSizeInBits() /
                                                element->getPrimitiveSizeInBits()));
}

}  // namespace

Value* permute(IRBuilderBase& builder, Value* first, Value* second, unsigned count,
               function_ref<int(unsigned)> source) {
  return builder.CreateShuffleVector(first, second, map_to_vector(seq(count), source));
}

Parts rows_to_parts(IRBuilderBase& builder, const VectorUnit& unit, Value* rows, unsigned members) {
  if (members == 1) return {rows};
  const unsigned together = members_in_word(rows, members);
  if (moves_as_words(rows, members)) {
    Value* words = reinterpret(builder, builder.CreateFreeze(rows), builder.getInt32Ty());
    return unpack_words(builder, rows_to_parts(builder, unit, words, members / together),
                        rows->getType()->getScalarType());
  }
  const unsigned width = length_of(rows) / members;
  const unsigned block = block_length(rows, width, members);
  if (block != 0 && unit.permutes_freely) {
    Parts parts;
    for (Value* words : deal(builder, rows, members / together, together)) {
      append_range(parts, deal(builder, words, together, 1));
    }
    return parts;
  }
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

Value* parts_to_rows(IRBuilderBase& builder, const VectorUnit& unit, const Parts& parts) {
  if (parts.size() == 1) return parts.front();
  const unsigned members = parts.size();
  if (moves_as_words(parts[0], members)) {
    return reinterpret(builder, parts_to_rows(builder, unit, pack_words(builder, parts)),
                       parts[0]->getType()->getScalarType());
  }
  const unsigned width = length_of(parts[0]);
  const unsigned block = block_length(parts[0], width, members);
  if (block != 0 && unit.permutes_freely) {
    const unsigned together = members_in_word(parts[0], members);
    Parts words;
    for (unsigned first = 0; first < members; first += together) {
      words.push_back(collate(builder, Parts(ArrayRef(parts).slice(first, together)), 1));
    }
    return collate(builder, words, together);
  }
  const unsigned moved = std::max(block, 1U);
  Value* all = concatenateVectors(builder, block ? zip_up(builder, parts, block) : parts);
  return permute(builder, all, width * members, [&](unsigned at) {
    return at / moved % members * width + at / moved / members * moved + at % moved;
  });
}

}  // namespace ingot::compiler
