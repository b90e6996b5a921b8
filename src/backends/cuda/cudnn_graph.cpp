#include "backends/cuda/cudnn_graph.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <span>
#include <utility>

#include "backends/cuda/queue.hpp"
#include "backends/cuda/vendor_libraries.hpp"
#include "support/fail.hpp"

namespace ingot::backend::cuda::cudnn {
namespace {

using Handle = struct OpaqueHandle*;
using Descriptor = void*;

enum class Status : int { success = 0 };
enum class Heuristic : int { best_guess = 3 };

enum class Kind : int {
  pointwise = 0,
  engine_configuration = 3,
  heuristics = 4,
  plan = 5,
  pointwise_operation = 13,
  graph = 15,
  addresses = 16,
  tensor = 17,
  matmul = 18,
  matmul_operation = 19,
  reduction = 21,
  reduction_operation = 22,
};

enum class Key : int {
  pointwise_function = 0,
  pointwise_precision = 1,
  pointwise_axis = 9,
  heuristics_mode = 200,
  heuristics_graph = 201,
  heuristics_results = 202,
  plan_handle = 400,
  plan_configuration = 401,
  plan_workspace_bytes = 402,
  pointwise_description = 750,
  pointwise_first = 751,
  pointwise_second = 752,
  pointwise_result = 753,
  pointwise_third = 758,
  graph_handle = 800,
  graph_operations = 801,
  tensor_alignment = 900,
  tensor_type = 901,
  tensor_lengths = 902,
  tensor_strides = 903,
  tensor_id = 906,
  tensor_is_virtual = 907,
  tensor_is_by_value = 908,
  addresses_ids = 1000,
  addresses_pointers = 1001,
  addresses_workspace = 1003,
  matmul_precision = 1500,
  matmul_a = 1520,
  matmul_b = 1521,
  matmul_result = 1522,
  matmul_description = 1523,
  reduction_operator = 1600,
  reduction_precision = 1601,
  reduction_input = 1610,
  reduction_result = 1611,
  reduction_description = 1612,
};

/// The `cudnnBackendAttributeType_t` of a value.
constexpr int code_of(Handle /*value*/) { return 0; }
constexpr int code_of(DataType /*value*/) { return 1; }
constexpr int code_of(bool /*value*/) { return 2; }
constexpr int code_of(std::int64_t /*value*/) { return 3; }
constexpr int code_of(Address /*value*/) { return 6; }
constexpr int code_of(Heuristic /*value*/) { return 8; }
constexpr int code_of(Pointwise /*value*/) { return 14; }
constexpr int code_of(Descriptor /*value*/) { return 15; }
constexpr int code_of(Reduction /*value*/) { return 18; }

/// It refers to the value, which must last until the descriptor is made.
struct Attribute {
  template <class Value>
  Attribute(Key key, const Value& value) : key(key), code(code_of(value)), values(&value) {}
  template <std::ranges::contiguous_range Values>
  Attribute(Key key, const Values& list)
      : key(key), code(code_of(list[0])), count(std::ssize(list)), values(list.data()) {}

  Key key;
  int code;
  std::int64_t count = 1;
  const void* values;
};

void check(Status status, std::string_view action) {
  if (status == Status::success) return;
  check_no_kernel_faulted(action);
  detail::fail(ErrorKind::device_failure, "cannot {} on the GPU: cuDNN's status is {}", action,
               static_cast<int>(status));
}

using Owned = std::unique_ptr<void, Status (*)(Descriptor)>;

}  // namespace

struct Session {
  Owned blank(Kind kind) const {
    Descriptor descriptor = nullptr;
    check(create(kind, &descriptor), "make a descriptor");
    return {descriptor, destroy};
  }

  Owned describe(Kind kind, std::span<const Attribute> attributes) const {
    Owned descriptor = blank(kind);
    for (const auto& [key, code, count, values] : attributes) {
      check(set(descriptor.get(), key, code, count, values), "fill in a descriptor");
    }
    check(finalize(descriptor.get()), "finish a descriptor");
    return descriptor;
  }

  std::size_t (*version)();
  Status (*create_handle)(Handle*);
  Status (*set_stream)(Handle, std::uintptr_t);
  Status (*create)(Kind, Descriptor*);
  Status (*destroy)(Descriptor);
  Status (*set)(Descriptor, Key, int, std::int64_t, const void*);
  Status (*get)(Descriptor, Key, int, std::int64_t, std::int64_t*, void*);
  Status (*finalize)(Descriptor);
  Status (*execute)(Handle, Descriptor, Descriptor);
  Context context;
  Handle handle;
  std::mutex handle_mutex;
};

std::shared_ptr<Session> open_session(Context context) {
  // Attention had known faults in 9.10.0 and 9.10.1, and masked in another way before.
  constexpr std::size_t kOldestVersion = 91002;
  void* library = open_vendor_library("libcudnn.so.9");
  if (library == nullptr) return nullptr;
  // cuDNN loads these as it needs them, and looks in `LD_LIBRARY_PATH` first.
  preload_preferred({"libcublasLt.so.13", "libcublasLt.so.12", "libnvrtc.so.13", "libnvrtc.so.12"});
  const auto resolve = [library]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    return function != nullptr;
  };
  auto session = std::make_shared<Session>();
  session->context = context;
  const bool works = resolve(session->version, "cudnnGetVersion") &&
                     resolve(session->create_handle, "cudnnCreate") &&
                     resolve(session->set_stream, "cudnnSetStream") &&
                     resolve(session->create, "cudnnBackendCreateDescriptor") &&
                     resolve(session->destroy, "cudnnBackendDestroyDescriptor") &&
                     resolve(session->set, "cudnnBackendSetAttribute") &&
                     resolve(session->get, "cudnnBackendGetAttribute") &&
                     resolve(session->finalize, "cudnnBackendFinalize") &&
                     resolve(session->execute, "cudnnBackendExecute") &&
                     session->version() >= kOldestVersion &&
                     session->create_handle(&session->handle) == Status::success;
  return works ? session : nullptr;
}

/// Owns every descriptor of a graph, since later ones may refer to earlier ones.
class Plan final : public Routine {
 public:
  explicit Plan(std::shared_ptr<Session> session) : session_(std::move(session)) {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() override {
    const ContextScope scope(session_->context);
    while (!descriptors_.empty()) descriptors_.pop_back();
  }

  Descriptor add(Kind kind, const std::vector<Attribute>& attributes) {
    return descriptors_.emplace_back(session_->describe(kind, attributes)).get();
  }

  enum class Role : std::uint8_t { operand, constant, temporary };

  Tensor add_tensor(Role role, DataType type, const Axes& lengths, const Axes& strides,
                    std::uint32_t bits = 0) {
    const auto id = static_cast<std::int64_t>(descriptors_.size() + 1);
    if (role == Role::operand) operand_ids_.push_back(id);
    if (role == Role::constant) constants_.push_back({id, bits});
    return {add(Kind::tensor, {{Key::tensor_type, type},
                               {Key::tensor_lengths, lengths},
                               {Key::tensor_strides, strides},
                               {Key::tensor_id, id},
                               {Key::tensor_alignment, std::int64_t{16}},
                               {Key::tensor_is_virtual, role == Role::temporary},
                               {Key::tensor_is_by_value, role == Role::constant}}),
            lengths};
  }

  /// Takes the first engine that the library suggests and can build.
  bool choose_engine(const std::vector<Descriptor>& operations) {
    constexpr std::size_t kMostEngines = 8;
    const std::lock_guard lock(session_->handle_mutex);
    Descriptor graph = add(
        Kind::graph, {{Key::graph_operations, operations}, {Key::graph_handle, session_->handle}});
    Descriptor heuristics = add(Kind::heuristics, {{Key::heuristics_graph, graph},
                                                   {Key::heuristics_mode, Heuristic::best_guess}});
    std::array<Descriptor, kMostEngines> engines{};
    for (Descriptor& engine : engines) {
      engine = descriptors_.emplace_back(session_->blank(Kind::engine_configuration)).get();
    }
    const std::size_t count = read(heuristics, Key::heuristics_results, std::span(engines));
    return std::ranges::any_of(std::span(engines).first(count),
                               [&](Descriptor engine) { return build(engine); });
  }

  [[nodiscard]] std::size_t workspace_bytes() const override {
    return static_cast<std::size_t>(workspace_bytes_);
  }

  void enqueue(Queue& queue, std::span<const Address> addresses) const override {
    std::vector<std::int64_t> ids = operand_ids_;
    std::vector<Address> pointers(addresses.begin(), addresses.end() - 1);
    for (const Constant& constant : constants_) {
      ids.push_back(constant.id);
      pointers.push_back(reinterpret_cast<Address>(&constant.bits));
    }
    const ContextScope scope(session_->context);
    const VendorCall call;
    const Owned pack = session_->describe(
        Kind::addresses,
        std::array{Attribute(Key::addresses_ids, ids), Attribute(Key::addresses_pointers, pointers),
                   Attribute(Key::addresses_workspace, addresses.back())});
    const std::lock_guard lock(session_->handle_mutex);
    check(session_->set_stream(session_->handle,
                               reinterpret_cast<std::uintptr_t>(stream_for_work(queue))),
          "choose a stream");
    check(session_->execute(session_->handle, built_, pack.get()), "run a library's kernel");
  }

 private:
  struct Constant {
    std::int64_t id;
    alignas(16) std::uint32_t bits;
  };

  template <class Value, std::size_t Most>
  std::size_t read(Descriptor descriptor, Key key, std::span<Value, Most> values) const {
    std::int64_t count = 0;
    check(session_->get(descriptor, key, code_of(values[0]), Most, &count, values.data()),
          "read a descriptor");
    return std::min(static_cast<std::size_t>(count), Most);
  }

  bool build(Descriptor engine) try {
    built_ =
        add(Kind::plan, {{Key::plan_configuration, engine}, {Key::plan_handle, session_->handle}});
    read(built_, Key::plan_workspace_bytes, std::span<std::int64_t, 1>(&workspace_bytes_, 1));
    return true;
  } catch (const Error&) {
    return false;
  }

  std::shared_ptr<Session> session_;
  std::vector<Owned> descriptors_;
  std::vector<std::int64_t> operand_ids_;
  std::vector<Constant> constants_;
  Descriptor built_ = nullptr;
  std::int64_t workspace_bytes_ = 0;
};

Graph::Graph(std::shared_ptr<Session> session)
    : plan_(std::make_unique<Plan>(std::move(session))) {}

Graph::~Graph() = default;

Tensor Graph::operand(DataType type, const Axes& lengths, const Axes& strides) {
  return plan_->add_tensor(Plan::Role::operand, type, lengths, strides);
}

Tensor Graph::constant(std::variant<float, std::int32_t> value) {
  const DataType type = std::holds_alternative<float>(value) ? DataType::float32 : DataType::int32;
  const auto bits = std::visit([](auto held) { return std::bit_cast<std::uint32_t>(held); }, value);
  return plan_->add_tensor(Plan::Role::constant, type, {1, 1, 1, 1}, {1, 1, 1, 1}, bits);
}

Tensor Graph::temporary(DataType type, const Axes& lengths) {
  const auto [batch, heads, rows, columns] = lengths;
  return plan_->add_tensor(Plan::Role::temporary, type, lengths,
                           {heads * rows * columns, rows * columns, columns, 1});
}

void Graph::matmul(const Tensor& a, const Tensor& b, const Tensor& result) {
  Descriptor description = plan_->add(Kind::matmul, {{Key::matmul_precision, DataType::float32}});
  operations_.push_back(
      plan_->add(Kind::matmul_operation, {{Key::matmul_a, a.descriptor},
                                          {Key::matmul_b, b.descriptor},
                                          {Key::matmul_result, result.descriptor},
                                          {Key::matmul_description, description}}));
}

Tensor Graph::reduce(Reduction reduction, const Tensor& x) {
  const Tensor result = temporary(DataType::float32, {x.lengths[0], x.lengths[1], x.lengths[2], 1});
  Descriptor description = plan_->add(
      Kind::reduction,
      {{Key::reduction_precision, DataType::float32}, {Key::reduction_operator, reduction}});
  operations_.push_back(
      plan_->add(Kind::reduction_operation, {{Key::reduction_description, description},
                                             {Key::reduction_input, x.descriptor},
                                             {Key::reduction_result, result.descriptor}}));
  return result;
}

Tensor Graph::apply(Pointwise function, std::initializer_list<Tensor> inputs, DataType type,
                    std::int64_t axis) {
  const bool is_exact = type == DataType::int32 || type == DataType::boolean;
  const DataType precision = is_exact && function != Pointwise::index ? type : DataType::float32;
  std::vector<Attribute> settings = {{Key::pointwise_function, function},
                                     {Key::pointwise_precision, precision}};
  if (function == Pointwise::index) settings.emplace_back(Key::pointwise_axis, axis);
  Descriptor description = plan_->add(Kind::pointwise, settings);

  const Tensor result = temporary(type, inputs.begin()->lengths);
  std::vector<Attribute> ports = {{Key::pointwise_description, description},
                                  {Key::pointwise_result, result.descriptor}};
  constexpr std::array kInputs = {Key::pointwise_first, Key::pointwise_second,
                                  Key::pointwise_third};
  for (std::size_t i = 0; const Tensor& input : inputs) {
    ports.emplace_back(kInputs.at(i++), input.descriptor);
  }
  operations_.push_back(plan_->add(Kind::pointwise_operation, ports));
  return result;
}

std::shared_ptr<const Routine> Graph::plan() {
  if (!plan_->choose_engine(operations_)) return nullptr;
  return std::move(plan_);
}

}  // namespace ingot::backend::cuda::cudnn
