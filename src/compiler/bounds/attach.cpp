#include <llvm/IR/ReplaceConstant.h>

#include "compiler/bounds/bounds.hpp"
#include "compiler/bounds/lookup.hpp"
#include "compiler/bounds/passes.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A source of addresses, as one function has it.
using Root = std::pair<Function*, Value*>;

/// The calls that ask whether a range may be copied with no guards.
SmallVector<CallInst*> range_queries(Function& function) {
  SmallVector<CallInst*> queries;
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive == Primitive::can_copy_ahead) queries.push_back(call);
  }
  return queries;
}

/// Those of the unsafe accesses, and of what is passed for such a one.
SetVector<Root> find_roots(Module& module) {
  SetVector<Root> roots;
  const auto add = [&](Value* pointer, Function* function) {
    for (Value* root : roots_of(pointer)) {
      // Any other constant is an address at which there is nothing.
      if (!isa<Constant>(root) || isa<GlobalVariable>(root)) roots.insert({function, root});
    }
  };
  for (Function* function : defined_functions(module)) {
    for (const MemoryAccess& access : memory_accesses(*function)) {
      if (!access.is_safe()) add(*access.address, function);
    }
    for (const CallInst* query : range_queries(*function)) add(query->getArgOperand(0), function);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < roots.size(); ++next) {
    const auto* parameter = dyn_cast<Argument>(roots[next].second);
    if (!parameter) continue;
    for (CallInst* call : calls_of(*roots[next].first)) {
      add(call->getArgOperand(parameter->getArgNo()), call->getFunction());
    }
  }
  return roots;
}

/// Leaves no address inside a constant expression, where it could not be wrapped.
void expose_constant_addresses(Function& function) {
  SmallVector<Constant*> bases;
  for (GlobalVariable& global : function.getParent()->globals()) bases.push_back(&global);
  convertUsersOfConstantsToInstructions(bases, &function);
}

class Attachment {
 public:
  explicit Attachment(Compilation& compilation)
      : compilation_(compilation), builder_(compilation.module().getContext()) {}

  void run() {
    Module& module = compilation_.module();
    for (Function* function : defined_functions(module)) expose_constant_addresses(*function);
    add_parameters();
    SmallVector<std::pair<Root, Bounds>> found;
    for (const Root& root : find_roots(module)) found.emplace_back(root, bounds_of(root));
    for (const auto& [root, bounds] : found) wrap(root, bounds);
    for (const auto [parameter, first] : positions_) pass_bounds(*parameter, first);
    for (Function* function : defined_functions(module)) {
      for (CallInst* query : range_queries(*function)) require_inside(*query);
    }
    if (needs_lookups(module)) prepare_lookups(compilation_);
  }

 private:
  void add_parameters() {
    MapVector<Function*, SmallVector<unsigned>> wanted;
    for (const auto& [function, root] : find_roots(compilation_.module())) {
      const auto* parameter = dyn_cast<Argument>(root);
      if (parameter && !is_kernel(*function)) wanted[function].push_back(parameter->getArgNo());
    }
    for (const auto& [function, pointers] : wanted) {
      const std::size_t count = function->arg_size();
      Function& longer = append_parameters(
          *function, SmallVector<Type*>(2 * pointers.size(), builder_.getPtrTy()));
      for (const auto [index, pointer] : enumerate(pointers)) {
        positions_[longer.getArg(pointer)] = count + 2 * index;
      }
    }
  }

  void move_after(const Root& root) {
    auto* instruction = dyn_cast<Instruction>(root.second);
    if (instruction &&
        !(isa<AllocaInst>(instruction) && instruction->getParent()->isEntryBlock())) {
      return builder_.SetInsertPoint(*instruction->getInsertionPointAfterDef());
    }
    // The first of the function's own instructions, and so after all that this pass puts there.
    Instruction*& start = starts_[root.first];
    if (!start) start = start_of(*root.first);
    if (instruction && start->comesBefore(instruction)) {
      instruction->moveBefore(start->getParent()->begin());
    }
    builder_.SetInsertPoint(start);
  }

  Bounds bounds_of(const Root& root) {
    move_after(root);
    const auto [function, pointer] = root;
    const DataLayout& layout = function->getDataLayout();
    if (compilation_.kernel.binding_of(pointer)) return argument_bounds(*cast<Argument>(pointer));
    if (auto* parameter = dyn_cast<Argument>(pointer)) {
      const unsigned first = positions_.lookup(parameter);
      return {function->getArg(first), function->getArg(first + 1),
              origins_.of(parameter).has_unknown};
    }
    if (auto* global = dyn_cast<GlobalVariable>(pointer)) {
      return from_start(pointer,
                        builder_.getInt64(layout.getTypeAllocSize(global->getValueType())));
    }
    if (auto* local = dyn_cast<AllocaInst>(pointer)) {
      return from_start(
          pointer,
          builder_.getInt64(local->getAllocationSize(layout).value_or(TypeSize::getZero())));
    }
    return guess(*pointer);
  }

  Bounds from_start(Value* pointer, Value* bytes) {
    return {pointer, builder_.CreatePtrAdd(pointer, bytes)};
  }

  Bounds argument_bounds(Argument& parameter) {
    protocol::Program& program = compilation_.program;
    const protocol::Binding& declared = compilation_.kernel.bindings[parameter.getArgNo()];
    if (const std::uint32_t bytes = inline_bytes_of(declared, compilation_.target)) {
      return from_start(&parameter, builder_.getInt64(bytes));
    }
    const std::uint32_t field = bounds_field(program, parameter.getArgNo());
    if (compilation_.kernel.is_threadgroup_memory(&parameter)) {
      Value* length = load_argument_field(builder_, builder_.getInt32Ty(), field);
      return from_start(&parameter, builder_.CreateZExt(length, builder_.getInt64Ty()));
    }
    const auto limit = [&](std::size_t member) {
      return load_argument_field(builder_, builder_.getPtrTy(), field + member);
    };
    Value* begin = limit(offsetof(protocol::AddressRange, begin));
    return {begin, limit(offsetof(protocol::AddressRange, end))};
  }

  /// A pointer from an argument buffer may lead to memory that the launch has not declared. Nothing
  /// is known of that, so it goes unguarded.
  Bounds guess(Value& pointer) {
    Bounds bounds = look_up_bounds(builder_, &pointer, is_written_through(pointer, true));
    bounds.is_guess = true;
    const auto* load = dyn_cast<LoadInst>(&pointer);
    if (load && origins_.of(load->getOperand(0)).are_all(IsaPred<AllocaInst>)) return bounds;
    const Bounds all = all_memory(pointer.getType());
    Value* is_foreign = builder_.CreateAnd(builder_.CreateICmpEQ(bounds.begin, bounds.end),
                                           builder_.CreateICmpUGE(&pointer, all.begin));
    return {bounds.begin, builder_.CreateSelect(is_foreign, all.end, bounds.end), true};
  }

  void wrap(const Root& root, const Bounds& bounds) {
    const auto [function, pointer] = root;
    // What computes the bounds keeps the pointer as it is.
    SmallSetVector<Value*, 8> own;
    own.insert_range(std::array{bounds.begin, bounds.end});
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
    for (std::size_t next = 0; next < own.size(); ++next) {
      auto* step = dyn_cast<Instruction>(own[next]);
      if (step && step != pointer) own.insert_range(step->operand_values());
    }
    move_after(root);
    auto* last = dyn_cast<Instruction>(bounds.end);
    if (last && builder_.GetInsertPoint()->comesBefore(last->getNextNode())) {
      builder_.SetInsertPoint(last->getNextNode());
    }
    CallInst* bounded = create_bounded(builder_, pointer, bounds);
    for (Use& use : make_early_inc_range(pointer->uses())) {
      auto* user = dyn_cast<Instruction>(use.getUser());
      if (user && user != bounded && user->getFunction() == function && !own.contains(user) &&
          !user->isLifetimeStartOrEnd()) {
        use.set(bounded);
      }
    }
  }

  void pass_bounds(Argument& parameter, unsigned first) {
    for (CallInst* call : calls_of(*parameter.getParent())) {
      const Bounds bounds = tracer_.trace(call->getArgOperand(parameter.getArgNo()));
      call->setArgOperand(first, bounds.begin);
      call->setArgOperand(first + 1, bounds.end);
    }
  }

  void require_inside(CallInst& query) {
    Value* first = query.getArgOperand(0);
    const Bounds bounds = tracer_.trace(first);
    builder_.SetInsertPoint(&query);
    Value* room = builder_.CreatePtrDiff(builder_.getInt8Ty(), bounds.end, first);
    replace(query, builder_.CreateAnd({builder_.Insert(query.clone()),
                                       create_inside_test(builder_, first, 1, bounds),
                                       builder_.CreateICmpULE(query.getArgOperand(1), room)}));
  }

  Compilation& compilation_;
  IRBuilder<> builder_;
  Origins origins_;
  BoundsTracer tracer_;
  MapVector<Argument*, unsigned> positions_;  ///< Of the first of a parameter's two bounds.
  DenseMap<const Function*, Instruction*> starts_;
};

}  // namespace

void attach_bounds(Compilation& compilation) { Attachment(compilation).run(); }

}  // namespace ingot::compiler
