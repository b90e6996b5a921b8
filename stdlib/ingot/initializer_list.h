// The class that Clang builds from a braced list. With it, vectors tell braces from parentheses.
#ifndef __INGOT_INITIALIZER_LIST_H
#define __INGOT_INITIALIZER_LIST_H

namespace std {

template <class _T>
class initializer_list {
  const _T* __first;
  __SIZE_TYPE__ __count;

 public:
  using value_type = _T;
  using size_type = __SIZE_TYPE__;
  using reference = const _T&;
  using const_reference = const _T&;
  using iterator = const _T*;
  using const_iterator = const _T*;

  constexpr initializer_list() : __first(nullptr), __count(0) {}

  constexpr size_type size() const { return __count; }
  constexpr iterator begin() const { return __first; }
  constexpr iterator end() const { return __first + __count; }

  // As in C, elements past the end of the list are zero.
  constexpr _T __at(__SIZE_TYPE__ i) const { return i < __count ? __first[i] : _T(); }
};

}  // namespace std

namespace metal {
using std::initializer_list;
}

#endif
