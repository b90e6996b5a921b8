#include "compiler/random/definitions.hpp"

#include <algorithm>
#include <utility>

#include "compiler/random/text.hpp"

namespace ingot::test::random {

Definitions::Definitions() {
  add({"Record"}, "struct Record { uint a; ushort b; char c; uchar d; int e; };");
  add({"Particle"}, "struct Particle { float mass; half spin[2]; bfloat charge; ushort tag; };");
  add({"Sparse"}, "struct Sparse { uchar a; ulong b; short c; };");
  add({"Row"}, "struct Row { uint cells[9]; };");
  add({"fold"}, "uint fold(ulong x) { return uint(x) + uint(x >> 32); }");
  add({"square"}, "uint square(uint x) { return x * x; }");
  add({"is_active"},
      "bool is_active(uint lane) { return ((simd_vote::vote_t)simd_ballot(true) >> lane) & 1; }");
  add({"if_active"}, R"(template <typename T> T if_active(uint lane, T value) {
  return is_active(lane) ? value : T(0);
})");
  add({"exchange"}, R"(uint exchange(threadgroup uint* cells, uint lane, uint value, uint source) {
  cells[lane] = value;
  simdgroup_barrier(mem_flags::mem_threadgroup);
  value = is_active(source) ? cells[source] : 0;
  simdgroup_barrier(mem_flags::mem_threadgroup);
  return value;
})");
  add({"atomic_multiply"}, R"(template <typename A> void atomic_multiply(A* cell, uint factor) {
  uint seen = atomic_load_explicit(cell, memory_order_relaxed);
  while (!atomic_compare_exchange_weak_explicit(cell, &seen, seen * factor, memory_order_relaxed,
                                                memory_order_relaxed)) {}
})");
  add({"float_bits"}, R"(uint float_bits(float x) { return isnan(x) ? 1 : as_type<uint>(x); }
uint float_bits(half x) { return isnan(x) ? 1 : as_type<ushort>(x); })");
  add({"unfused"}, "template <typename T> T unfused(T x) { return x; }");
  add({"positive_zero"}, "template <typename T> T positive_zero(T x) { return x + T(0); }");
  for (const auto& [name, parameter] :
       {std::pair{"digest_copy", "F body"}, {"digest_reference", "thread F& body"}}) {
    add({name}, substitute(R"(template <typename F> uint $(uint count, $) {
  uint digest = 0;
  for (uint k = 0; k < count; ++k) digest = digest * 33 + body(k);
  return digest;
})",
                           {name, parameter}));
  }
}

void Definitions::add(std::vector<std::string> names, std::string text) {
  if (!text.ends_with('\n')) text += '\n';
  definitions_.push_back({std::move(names), std::move(text)});
}

std::string Definitions::needed_by(const std::string& code) const {
  std::set<std::string> used = identifiers_in(code);
  std::string result;
  for (std::size_t left = definitions_.size(); left > 0; --left) {
    const auto& [names, text] = definitions_[left - 1];
    if (std::ranges::none_of(names, [&](const auto& name) { return used.contains(name); }))
      continue;
    used.merge(identifiers_in(text));
    result.insert(0, text);
  }
  return result;
}

}  // namespace ingot::test::random
