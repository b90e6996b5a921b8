// What each reduction computes. A reducer of `T` has:
//
//     State, Result
//     identity()            the state of no elements
//     of(value, index)      the state of one
//     merge(a, b)           the state of both, in either order
//     finish(state, count)  the result
#pragma once

#include "team.h"

/// Unsigned arithmetic wraps, and gives the same bits as signed.
template <typename T>
using Total =
    conditional_t<is_floating_point_v<T>, float, conditional_t<sizeof(T) == 8, ulong, uint>>;

template <typename T>
using Comparable =
    conditional_t<is_floating_point_v<T>, float, conditional_t<sizeof(T) < 4, int, T>>;

template <typename T>
using AtLeastFloat = conditional_t<is_floating_point_v<T>, T, float>;

template <typename T, typename Accumulator, typename Output>
struct Plain {
  using State = Accumulator;
  using Result = Output;
  static State of(T value, uint) { return convert<State>(value); }
  static Result finish(State state, float) { return convert<Result>(state); }
};

template <typename T>
struct Sum : Plain<T, Total<T>, conditional_t<is_floating_point_v<T>, T, Total<T>>> {
  static Total<T> identity() { return 0; }
  static Total<T> merge(Total<T> a, Total<T> b) { return a + b; }
};

template <typename T>
struct Product : Sum<T> {
  static Total<T> identity() { return 1; }
  static Total<T> merge(Total<T> a, Total<T> b) { return a * b; }
};

template <typename T>
struct Mean : Plain<T, float, AtLeastFloat<T>> {
  static float identity() { return 0; }
  static float merge(float a, float b) { return a + b; }
  static AtLeastFloat<T> finish(float sum, float count) { return AtLeastFloat<T>(sum / count); }
};

template <typename T, bool Every>
struct Logical : Plain<T, uint, bool> {
  static uint identity() { return Every; }
  static uint of(T value, uint) { return convert<bool>(value); }
  static uint merge(uint a, uint b) { return Every ? a & b : a | b; }
};
template <typename T>
using All = Logical<T, true>;
template <typename T>
using Any = Logical<T, false>;

template <typename T, bool Largest>
struct Extreme : Plain<T, Comparable<T>, T> {
  using Value = Comparable<T>;

  static Value identity() {
    if constexpr (is_floating_point_v<T>) {
      return Largest ? -INFINITY : INFINITY;
    } else {
      return Largest ? numeric_limits<T>::lowest() : numeric_limits<T>::max();
    }
  }
  /// NaN beats every number, and nothing beats its equal.
  static bool beats(Value a, Value b) { return !(Largest ? a <= b : a >= b) & (b == b); }
  static Value merge(Value a, Value b) { return a != a ? a : (Largest ? a > b : a < b) ? a : b; }
};
template <typename T>
using Max = Extreme<T, true>;
template <typename T>
using Min = Extreme<T, false>;

template <typename First, typename Second>
struct Pair {
  First first;
  Second second;
};

template <typename First, typename Second>
Pair<First, Second> from_lane_xor(Pair<First, Second> pair, ushort mask) {
  return {from_lane_xor(pair.first, mask), from_lane_xor(pair.second, mask)};
}

template <typename First, typename Second>
Pair<First, Second> choose(bool condition, Pair<First, Second> a, Pair<First, Second> b) {
  return {condition ? a.first : b.first, condition ? a.second : b.second};
}

template <typename T, bool Largest>
struct ExtremeIndex {
  using Order = Extreme<T, Largest>;
  using State = Pair<Comparable<T>, uint>;
  using Result = uint;

  /// This wins only if every element equals it, and then 0 is the answer.
  static State identity() { return {Order::identity(), 0}; }
  static State of(T value, uint index) { return {Order::of(value, index), index}; }
  static State merge(State a, State b) {
    const bool earlier = !Order::beats(a.first, b.first) & (b.second < a.second);
    return choose(Order::beats(b.first, a.first) | earlier, b, a);
  }
  /// A cheaper `merge`, for when `b`'s elements come after `a`'s.
  static State append(State a, State b) { return choose(Order::beats(b.first, a.first), b, a); }
  static uint finish(State state, float) { return state.second; }
};
template <typename T>
using ArgMax = ExtremeIndex<T, true>;
template <typename T>
using ArgMin = ExtremeIndex<T, false>;

/// The state is the largest value, and the sum of exponentials relative to it.
template <typename T>
struct LogSumExp {
  using State = Pair<float, float>;
  using Result = AtLeastFloat<T>;

  static State identity() { return {-INFINITY, 0}; }
  static State of(T value, uint) { return {convert<float>(value), 1}; }
  static State merge(State a, State b) {
    const State high = choose(a.first > b.first, a, b), low = choose(a.first > b.first, b, a);
    // Equal infinities have no difference.
    const float gap = a.first == b.first ? 0 : low.first - high.first;
    return {high.first, fma(low.second, fast::exp(gap), high.second)};
  }
  static Result finish(State state, float) {
    return Result(state.first + precise::log(state.second));
  }
};
