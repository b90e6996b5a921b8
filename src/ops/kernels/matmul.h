// What the matrix kernels share. The grid's z counts the matrices of a batch.
#pragma once

#include "batch_integers.h"

struct Strides {
  long row, column;

  long at(uint i, uint j) const constant { return i * row + j * column; }
};

/// out = alpha * a * b + beta * c, where a is m x k and b is k x n. `c` is null if `beta` is 0.
struct Product {
  uint m, n, k, batch_rank;
  float alpha, beta;
  Strides a, b, c, out;
  /// In a gathered product, each of the batch has an index. It picks one of `choices` matrices,
  /// which lie these strides apart in the two factors. Otherwise `choices` is 0.
  long choices, a_choice, b_choice;
  BatchIntegers indices;
};

struct BatchAxis {
  long length;
  long a, b, c, out;
};

#define PRODUCT_ARGUMENTS(T)                                                                   \
  const device T *a, const device T *b, const device T *c, device T *out, constant Product &p, \
      constant BatchAxis *batch, const device uchar *indices,                                  \
      uint3 group [[threadgroup_position_in_grid]]

/// One product of the batch.
template <typename T>
struct Matrices {
  const device T* a;
  const device T* b;
  const device T* c;
  device T* out;

  void advance(constant BatchAxis& axis, uint steps) {
    a += steps * axis.a;
    b += steps * axis.b;
    c += steps * axis.c;
    out += steps * axis.out;
  }

  void select(constant Product& p, constant BatchAxis* batch, const device uchar* indices,
              uint index) {
    clear_absent<2>(c);
    clear_absent<6>(indices);
    if (p.choices != 0) {
      const long choice = picked_matrix(integer_of_batch(indices, p.indices, index), p.choices);
      a += choice * p.a_choice;
      b += choice * p.b_choice;
    }
    LOOP for (uint axis = p.batch_rank - 1; axis > 0; --axis) {
      advance(batch[axis], index % uint(batch[axis].length));
      index /= uint(batch[axis].length);
    }
    advance(batch[0], index);
  }

  float scaled(constant Product& p, uint row, uint column, float sum) const {
    sum *= p.alpha;
    return p.beta != 0 ? fma(p.beta, float(c[p.c.at(row, column)]), sum) : sum;
  }

  /// Stores one element of the result, unless it lies outside.
  void finish(constant Product& p, uint row, uint column, float sum) const {
    if (row >= p.m || column >= p.n) return;
    sum = scaled(p, row, column, sum);
    if (p.out.column == 1) {
      (out + row * p.out.row)[column] = T(sum);  // A CPU can then store a vector.
    } else {
      out[p.out.at(row, column)] = T(sum);
    }
  }
};
