// MetalPerformanceShaders' matrix product, as three loops.
#include "classes.hpp"

namespace metal_double {
namespace {

constexpr unsigned kFloat16 = 0x10000000 | 16;
constexpr unsigned kFloat32 = 0x10000000 | 32;

struct Layout {
  NSUInteger rows, columns, matrices, row_bytes, matrix_bytes, element_bytes;
};

struct Descriptor : Body {
  static constexpr const char* kClass = "MPSMatrixDescriptor";
  explicit Descriptor(const Layout& described) : layout(described) {}
  Layout layout;
};

struct Matrix : Body {
  static constexpr const char* kClass = "MPSMatrix";

  [[nodiscard]] std::byte* at(NSUInteger batch, NSUInteger row, NSUInteger column) const {
    return buffer->gpu_view + offset + batch * layout.matrix_bytes + row * layout.row_bytes +
           column * layout.element_bytes;
  }
  [[nodiscard]] float get(NSUInteger batch, NSUInteger row, NSUInteger column,
                          bool transposed) const {
    const std::byte* element = transposed ? at(batch, column, row) : at(batch, row, column);
    return layout.element_bytes == 4 ? *reinterpret_cast<const float*>(element)
                                     : float(*reinterpret_cast<const ingot::Float16*>(element));
  }
  void set(NSUInteger batch, NSUInteger row, NSUInteger column, float value) const {
    if (layout.element_bytes == 4) {
      *reinterpret_cast<float*>(at(batch, row, column)) = value;
    } else {
      *reinterpret_cast<ingot::Float16*>(at(batch, row, column)) = ingot::Float16(value);
    }
  }
  void require_sizes(NSUInteger rows, NSUInteger columns, bool transposed,
                     const Layout& result) const {
    if (transposed) std::swap(rows, columns);
    require(layout.rows >= rows && layout.columns >= columns &&
                layout.matrices == result.matrices && layout.element_bytes == result.element_bytes,
            "a matrix does not fit its product");
  }

  Strong<Buffer> buffer;
  NSUInteger offset = 0;
  Layout layout{};
};

struct Problem {
  bool transposes_left, transposes_right;
  NSUInteger rows, columns, interior;
  double alpha, beta;
};

struct Multiplication : Body {
  static constexpr const char* kClass = "MPSMatrixMultiplication";
  Problem problem{};
};

void multiply(const Problem& p, const Strong<Matrix>& left, const Strong<Matrix>& right,
              const Strong<Matrix>& result) {
  for (NSUInteger batch = 0; batch < result->layout.matrices; ++batch) {
    for (NSUInteger element = 0; element < p.rows * p.columns; ++element) {
      const NSUInteger row = element / p.columns;
      const NSUInteger column = element % p.columns;
      double sum = 0;
      for (NSUInteger i = 0; i < p.interior; ++i) {
        sum += double{left->get(batch, row, i, p.transposes_left)} *
               right->get(batch, i, column, p.transposes_right);
      }
      const double term = p.beta == 0 ? 0 : p.beta * result->get(batch, row, column, false);
      result->set(batch, row, column, static_cast<float>(p.alpha * sum + term));
    }
  }
}

}  // namespace

void define_matrices() {
  Define<Descriptor>(Lifetime::lasting)
      .class_method(
          "matrixDescriptorWithRows:columns:matrices:rowBytes:matrixBytes:dataType:",
          [](Id /*class*/, NSUInteger rows, NSUInteger columns, NSUInteger matrices,
             NSUInteger row_bytes, NSUInteger matrix_bytes, unsigned type) {
            require(type == kFloat16 || type == kFloat32, "MPS multiplies only halves and floats");
            const NSUInteger bytes = type == kFloat16 ? 2 : 4;
            require(row_bytes % bytes == 0 && row_bytes >= columns * bytes &&
                        matrix_bytes % row_bytes == 0 && matrix_bytes >= rows * row_bytes,
                    "a matrix's strides are invalid");
            return autorelease(
                make<Descriptor>(Layout{rows, columns, matrices, row_bytes, matrix_bytes, bytes}));
          });

  Define<Matrix>().creatable("alloc").method(
      "initWithBuffer:offset:descriptor:",
      [](Id self, Id buffer, NSUInteger offset, Id descriptor) {
        auto& matrix = body_of<Matrix>(self);
        matrix.buffer = Strong<Buffer>(buffer);
        matrix.offset = offset;
        const Layout& layout = matrix.layout = body_of<Descriptor>(descriptor).layout;
        require(matrix.at(layout.matrices - 1, layout.rows - 1, layout.columns) <=
                    matrix.buffer->gpu_view + matrix.buffer->length,
                "a matrix leaves its buffer");
        return self;
      });

  Define<Multiplication>(Lifetime::lasting)
      .creatable("alloc")
      .method(
          "initWithDevice:transposeLeft:transposeRight:resultRows:resultColumns:interiorColumns:"
          "alpha:beta:",
          [](Id self, Id device, bool left, bool right, NSUInteger rows, NSUInteger columns,
             NSUInteger interior, double alpha, double beta) {
            body_of<Device>(device);
            body_of<Multiplication>(self).problem = {left,     right, rows, columns,
                                                     interior, alpha, beta};
            return self;
          })
      .method("encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:",
              [](Multiplication& self, Id into, Id a, Id b, Id out) {
                const Strong<Matrix> left(a), right(b), result(out);
                const Problem& p = self.problem;
                left->require_sizes(p.rows, p.interior, p.transposes_left, result->layout);
                right->require_sizes(p.interior, p.columns, p.transposes_right, result->layout);
                result->require_sizes(p.rows, p.columns, false, result->layout);
                auto& command_buffer = body_of<CommandBuffer>(into);
                command_buffer.require_open_to_encoders();
                command_buffer.add({{left->buffer}, {right->buffer}, {result->buffer, true}},
                                   [=] { multiply(p, left, right, result); });
              });
}

}  // namespace metal_double
