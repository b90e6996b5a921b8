// Complex numbers, ordered by their real parts and then by their imaginary ones.
#ifndef __INGOT_BODY_COMPLEX_H
#define __INGOT_BODY_COMPLEX_H

#include <metal_stdlib>

template <class _T>
struct complex_t;

template <class _T>
constexpr constant bool is_complex_v = false;
template <class _T>
constexpr constant bool is_complex_v<complex_t<_T>> = true;

template <class _T>
struct complex_t {
  template <class _U>
  using if_number = metal::enable_if_t<metal::is_arithmetic_v<_U>, bool>;
  using value_type = _T;

  _T real;
  _T imag;

  constexpr complex_t() : real(0), imag(0) {}
  constexpr complex_t(_T real_part, _T imaginary_part) : real(real_part), imag(imaginary_part) {}
  constexpr complex_t(metal::vec<_T, 2> parts) : real(parts[0]), imag(parts[1]) {}
  template <class _U, if_number<_U> = true>
  constexpr complex_t(_U number) : real(_T(number)), imag(0) {}
  template <class _U>
  constexpr complex_t(complex_t<_U> other) : real(_T(other.real)), imag(_T(other.imag)) {}

  constexpr operator metal::vec<_T, 2>() const { return {real, imag}; }
  template <class _U, if_number<_U> = true>
  constexpr operator _U() const {
    return _U(real);
  }

  friend constexpr complex_t operator-(complex_t z) { return {-z.real, -z.imag}; }
  friend constexpr complex_t operator+(complex_t a, complex_t b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  friend constexpr complex_t operator-(complex_t a, complex_t b) {
    return {a.real - b.real, a.imag - b.imag};
  }
  friend constexpr complex_t operator*(complex_t a, complex_t b) {
    return {a.real * b.real - a.imag * b.imag, a.imag * b.real + a.real * b.imag};
  }
  friend constexpr complex_t operator/(complex_t a, complex_t b) {
    const complex_t scaled = a * complex_t(b.real, -b.imag);
    const _T norm = b.real * b.real + b.imag * b.imag;
    return {scaled.real / norm, scaled.imag / norm};
  }
  // Part by part, with the sign of the divisor.
  friend complex_t operator%(complex_t a, complex_t b) {
    return {_T(a.real - b.real * metal::floor(a.real / b.real)),
            _T(a.imag - b.imag * metal::floor(a.imag / b.imag))};
  }

  // Without these, a number on one side would leave open which side to convert.
#define __INGOT_MIXED(op)                                     \
  template <class _U, if_number<_U> = true>                   \
  friend constexpr complex_t operator op(complex_t a, _U b) { \
    return a op complex_t(b);                                 \
  }                                                           \
  template <class _U, if_number<_U> = true>                   \
  friend constexpr complex_t operator op(_U a, complex_t b) { \
    return complex_t(a) op b;                                 \
  }                                                           \
  constexpr void operator op## = (complex_t other) {          \
    const complex_t result = complex_t(real, imag) op other;  \
    real = result.real;                                       \
    imag = result.imag;                                       \
  }
  __INGOT_MIXED(+)
  __INGOT_MIXED(-)
  __INGOT_MIXED(*)
  __INGOT_MIXED(/)
#undef __INGOT_MIXED

  friend constexpr bool operator==(complex_t a, complex_t b) {
    return a.real == b.real && a.imag == b.imag;
  }
  friend constexpr bool operator!=(complex_t a, complex_t b) { return !(a == b); }
  friend constexpr bool operator<(complex_t a, complex_t b) {
    return a.real == b.real ? a.imag < b.imag : a.real < b.real;
  }
  friend constexpr bool operator>(complex_t a, complex_t b) { return b < a; }
  friend constexpr bool operator<=(complex_t a, complex_t b) { return a < b || a == b; }
  friend constexpr bool operator>=(complex_t a, complex_t b) { return b <= a; }
};

using complex32_t = complex_t<half>;
using complex64_t = complex_t<float>;

#define __INGOT_COMPLEX_SHUFFLE(name)                                      \
  template <class _T>                                                      \
  complex_t<_T> name(complex_t<_T> z, ushort selector) {                   \
    return {metal::name(z.real, selector), metal::name(z.imag, selector)}; \
  }
__INGOT_COMPLEX_SHUFFLE(simd_shuffle)
__INGOT_COMPLEX_SHUFFLE(simd_shuffle_up)
__INGOT_COMPLEX_SHUFFLE(simd_shuffle_down)
__INGOT_COMPLEX_SHUFFLE(simd_shuffle_xor)
#undef __INGOT_COMPLEX_SHUFFLE

template <class _T>
complex_t<_T> simd_shuffle_and_fill_up(complex_t<_T> z, complex_t<_T> filling, ushort delta) {
  return {metal::simd_shuffle_and_fill_up(z.real, filling.real, delta),
          metal::simd_shuffle_and_fill_up(z.imag, filling.imag, delta)};
}

#endif
