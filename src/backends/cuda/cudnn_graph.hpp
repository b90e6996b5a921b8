// The part of cuDNN 9's back-end graph API that Ingot calls. It is declared here, as in
// cudnn_graph.h, and loaded at run time. Failures are thrown as `device_failure`.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <variant>
#include <vector>

#include "backends/cuda/driver.hpp"
#include "backends/routine.hpp"

namespace ingot::backend::cuda::cudnn {

enum class DataType : int { float32 = 0, float16 = 2, int32 = 4, bfloat16 = 9, boolean = 11 };
enum class Reduction : int { sum = 0, max = 3 };
enum class Pointwise : int {
  add = 0,
  multiply = 1,
  divide = 6,
  subtract = 9,
  exp = 13,
  log = 15,
  greater_equal = 303,
  index = 501,
  select = 601,
};

using Axes = std::array<std::int64_t, 4>;

/// The library, with a handle on one device.
struct Session;

/// Null if the library is absent or cannot start.
std::shared_ptr<Session> open_session(Context context);

struct Tensor {
  void* descriptor;
  Axes lengths;
};

class Plan;

/// Describes a computation, and then plans it. The session's context must be current.
class Graph {
 public:
  explicit Graph(std::shared_ptr<Session> session);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// The routine's next address.
  Tensor operand(DataType type, const Axes& lengths, const Axes& strides);
  Tensor constant(std::variant<float, std::int32_t> value);
  /// A tensor that is never stored.
  Tensor temporary(DataType type, const Axes& lengths);

  void matmul(const Tensor& a, const Tensor& b, const Tensor& result);
  /// Along the last axis, in float.
  Tensor reduce(Reduction reduction, const Tensor& x);
  /// The result has the first input's lengths. `axis` is the one that `index` counts along.
  Tensor apply(Pointwise function, std::initializer_list<Tensor> inputs,
               DataType type = DataType::float32, std::int64_t axis = 0);

  /// Null if no engine takes the graph. Either way, the graph is used up.
  std::shared_ptr<const Routine> plan();

 private:
  std::unique_ptr<Plan> plan_;
  std::vector<void*> operations_;
};

}  // namespace ingot::backend::cuda::cudnn
