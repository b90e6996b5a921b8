// The class that Clang builds from a braced list. With it, vectors tell braces from parentheses.
#ifndef __INGOT_INITIALIZER_LIST_H
#define __INGOT_INITIALIZER_LIST_H

namespace std {

template <class _T>
class initializer_list {
  const _T* __first;
  __SIZE_TYPE__ __count;

 public:
  // As in C, elements past the end of the list are zero.
  constexpr _T __at(__SIZE_TYPE__ i) const { return i < __count ? __first[i] : _T(); }
};

}  // namespace std

#endif
