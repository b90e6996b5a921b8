#include "compiler/random/function_generator.hpp"

#include <algorithm>

#include "compiler/random/digest.hpp"
#include "compiler/random/element_type.hpp"
#include "compiler/random/store_generator.hpp"

namespace ingot::test::random {
namespace {

/// With two recursive calls in a body, the work doubles at each level.
constexpr unsigned kBranchingDepth = 3;

/// Whether a pointer or reference that is like `formal` can lead into `view`.
bool fits(const View& view, const View& formal) {
  return view.element.name == formal.element.name &&
         qualifier(view.space) == qualifier(formal.space) && view.length >= formal.length &&
         view.form != Form::components;
}

std::vector<View> those_that_fit(const std::vector<View>& views, const View& formal) {
  std::vector<View> result;
  for (const View& view : views) {
    if (fits(view, formal)) result.push_back(view);
  }
  return result;
}

/// An argument that binds a reference to an element, or copies it.
Expression element_argument(const View& view, const Expression& index) {
  return spelled(view.subscript(index.text), address_of(view, index));
}

/// Converts to the type that `which` selects from `kIntegers`, and then to `ulong`.
Expression through_template_type(const Variable& which, const Expression& value) {
  return formula(kUlong, "ulong(" + which.name + "(" + value.text + "))", value_of(which), value,
                 [](Value type, Value bits) { return kIntegers.at(type).wrap(bits); });
}

}  // namespace

void FunctionGenerator::generate() {
  choose_kind();
  scope_.variables.clear();
  scope_.uniform_variables.clear();
  scope_.pointers.clear();
  add_values();
  if (!traits_.is_called_by_pointer && draft_.tries(Feature::templates, 70)) {
    add_template_parameters();
  }
  for (unsigned left = dice_.between(1, 3); left > 0; --left) add_memory();
  if (traits_.is_recursive) {
    const unsigned limit = recurs_twice_ ? kBranchingDepth : kRecursionDepth;
    family_.depth =
        add_value("depth", kUint, [&draft = draft_, limit, uniform = family_.needs.converged] {
          return modulo(ExpressionGenerator(draft, uniform || draft.dice.chance(25)).value(1),
                        limit);
        });
  }
  if (dice_.chance(85)) {
    returns_copy_ = !copies_.empty() && dice_.chance(70);
    const ElementType element =
        returns_copy_ ? copies_.front().element : scalar(dice_.pick(scope_.types));
    family_.result = draft_.new_pointer("", element, Space::thread, 1, Form::single);
  }
  for (Statement& slot : family_.bodies) slot = body();
  define_family(draft_, family_);
  scope_ = kernel_;
  scope_.functions.push_back(&family_);
}

void FunctionGenerator::choose_kind() {
  family_.name = draft_.new_name("function");
  Context& needs = family_.needs;
  needs.depth = 1;
  needs.converged = (draft_.uses(Feature::shared_arrays) || draft_.uses(Feature::simd_calls)) &&
                    draft_.tries(Feature::barriers_in_calls, 55);
  needs.leaves_together = needs.converged;
  needs.simd_calls = draft_.tries(Feature::simd_calls, 75);
  needs.lockstep = draft_.tries(Feature::lockstep, 60);
  needs.runs = traits_.is_recursive ? kRecursionDepth : 1;
  recurs_twice_ = traits_.is_recursive && dice_.chance(25);

  family_.is_large = traits_.is_large;
  family_.is_called_by_pointer = traits_.is_called_by_pointer;
  family_.is_method = !traits_.is_called_by_pointer && !traits_.is_recursive && dice_.chance(30);
  family_.bodies.resize(traits_.is_called_by_pointer ? dice_.between(2, 3)
                        : traits_.is_recursive       ? dice_.between(1, 2)
                                                     : 1);
  // It is the compiler's choice whether a large function stays a call.
  if (!traits_.is_large && draft_.tries(Feature::noinline, 75)) {
    family_.attributes = "__attribute__((noinline)) ";
  }
}

/// Each call may instantiate the template with another integer type and another number.
void FunctionGenerator::add_template_parameters() {
  constexpr unsigned kLargestNumber = 12;
  const Variable type = draft_.new_variable("T", kUint);
  const Variable count = draft_.new_variable("N", kUint);
  Dice& dice = dice_;
  family_.template_parameters = {
      {"typename " + type.name, type,
       [&dice] {
         const unsigned chosen = dice.below(kIntegers.size());
         return spelled(kIntegers.at(chosen).name, number(chosen));
       }},
      {"uint " + count.name, count, [&dice] { return number(dice.between(1, kLargestNumber)); }}};
  scope_.parameters.push_back({value_of(count), kLargestNumber, true});

  // The interpreter keeps all 64 bits of the argument, and converts them at each use.
  const Variable generic = add_value("generic", kUlong, [&draft = draft_] {
    return convert(kUlong, ExpressionGenerator(draft).value(1));
  });
  family_.parameters.back().declaration = type.name + " " + generic.name;
  const Expression widened =
      spelled("ulong(" + generic.name + ")", through_template_type(type, value_of(generic)));
  const Expression size =
      formula(kUint, "uint(sizeof(" + generic.name + "))", value_of(type), number(0),
              [](Value which, Value) { return kIntegers.at(which).bits / 8; });
  scope_.read_only.insert(
      scope_.read_only.end(),
      {widened, through_template_type(type, times(widened, value_of(count))), size});
}

Variable FunctionGenerator::add_value(const std::string& prefix, Type type,
                                      const std::function<Expression()>& argument) {
  Variable variable = draft_.new_variable(prefix, type);
  family_.parameters.push_back(
      {type.name + (" " + variable.name), variable, [=] { return convert(type, argument()); }});
  return variable;
}

/// These take the places of the kernel's variables. An argument may be uniform at one call and
/// differ between lanes at the next.
void FunctionGenerator::add_values() {
  const auto any = [&draft = draft_] { return ExpressionGenerator(draft, draft.dice.chance(30)); };
  for (unsigned left = dice_.between(1, 2); left > 0; --left) {
    scope_.variables.push_back(
        add_value("v", dice_.pick(scope_.types), [=] { return any().value(1); }));
  }
  scope_.uniform_variables.push_back(add_value("u", dice_.pick(scope_.types), [&draft = draft_] {
    return ExpressionGenerator(draft, true).value(0);
  }));
  scope_.set_index_variable(add_value("i", dice_.pick({kUint, kInt, kUshort}),
                                      [=] { return any().index_below(Scope::kIndexLimit); }));
  scope_.flag = add_value("flag", kBool, [=] { return any().condition(0); });
}

/// A parameter is modelled on memory of the kernel, so that every caller has some that fits it.
void FunctionGenerator::add_memory() {
  std::vector<Views> lists = {&Scope::inputs, &Scope::private_arrays, &Scope::private_arrays};
  for (const Views list : {&Scope::shared_arrays, &Scope::float_variables}) {
    if (!(kernel_.*list).empty()) lists.push_back(list);
  }
  const Views list = dice_.pick(lists);
  View model = dice_.pick(kernel_.*list);
  if (model.form == Form::components) model = *scope_.trace;
  const unsigned roll = dice_.below(100);
  if (roll < 12) {
    add_output_reference();
  } else if (roll < (model.element.members.size() > 1 ? 55 : 20)) {
    add_copy(list, model);
  } else if (roll < 75 && model.form == Form::array) {
    add_pointer(list, model);
  } else {
    add_reference(list, model);
  }
}

void FunctionGenerator::add_pointer(Views list, const View& model) {
  const View formal = draft_.new_pointer("pointer", model.element, model.space,
                                         (model.length + 1) / 2, Form::array);
  add_address(formal, [=, &draft = draft_] {
    return any_address(draft, {formal, those_that_fit(draft.scope.*list, formal)});
  });
  if (draft_.uses(Feature::pointers)) {
    scope_.pointers.push_back({formal, those_that_fit(kernel_.*list, formal)});
  }
  (scope_.*list).push_back(formal);
}

void FunctionGenerator::add_reference(Views list, const View& model) {
  const View formal = draft_.new_pointer("reference", model.element, model.space, 1, Form::single);
  add_address(formal, [=, &draft = draft_] {
    const View view = draft.dice.pick(those_that_fit(draft.scope.*list, formal));
    return element_argument(view, ExpressionGenerator(draft).index_below(view.length));
  });
  (scope_.*list).push_back(formal);
}

/// To the function, an element of device memory that the thread owns is as good as a private one.
void FunctionGenerator::add_output_reference() {
  const Region region = dice_.pick(scope_.regions);
  const View formal =
      draft_.new_pointer("reference", region.view.element, Space::output, 1, Form::single);
  add_address(formal, [=, &draft = draft_] {
    return element_argument(region.view, ExpressionGenerator(draft).owned_index(region));
  });
  scope_.private_arrays.push_back(formal);
}

void FunctionGenerator::add_copy(Views list, const View& model) {
  // The interpreter passes the address, and makes the copy before the body can change anything.
  const View original = draft_.new_pointer("", model.element, model.space, 1, Form::single);
  const View copy = draft_.new_pointer("copy", model.element, Space::thread, 1, Form::single);
  family_.parameters.push_back(
      {model.element.name + " " + copy.name, variable_of(original), [=, &draft = draft_] {
         const View view = draft.dice.pick(those_that_fit(draft.scope.*list, original));
         return element_argument(view, ExpressionGenerator(draft).index_below(view.length));
       }});
  prologue_.push_back(hidden(declare_local(copy, load_whole(original, number(0)))));
  copies_.push_back(copy);
  (list == &Scope::float_variables ? scope_.float_variables : scope_.private_arrays)
      .push_back(copy);
}

void FunctionGenerator::add_address(const View& formal,
                                    const std::function<Expression()>& argument) {
  std::string type = formal.element.name;
  if (!family_.template_parameters.empty() && !family_.is_method && dice_.chance(60)) {
    type = family_.deduced_types.emplace_back(draft_.new_name("Element"));
  }
  family_.parameters.push_back({formal.parameter(type), variable_of(formal), argument});
}

/// Makes the function's variables show, in its result or else in the kernel's `trace`.
Statement FunctionGenerator::return_statement() {
  Expression digest = mix_all(digest_of_variables(scope_), scope_.read_only);
  for (const auto* views : {&scope_.private_arrays, &scope_.float_variables}) {
    for (const View& view : *views) {
      if (view.pointer) digest = mix(digest, sample_of(draft_, view));
    }
  }
  const View& trace = *scope_.trace;
  const Member& word = trace.element.members.front();
  const Statement record = store(trace, number(0), word, mix(load(trace, number(0), word), digest));
  if (!family_.result) return sequence({record, jump(Jump::leave)});

  const View& result = *family_.result;
  Aggregate value;
  if (returns_copy_) {
    value = load_whole(copies_.front(), number(0));
  } else {
    value.members = {convert(result.element.members.front().type, digest)};
    value.text = value.members.front().text;
  }
  const Statement leave =
      spelled("return " + value.text + ";",
              sequence({store_element(result, number(0), value), jump(Jump::leave)}));
  return returns_copy_ ? sequence({record, leave}) : leave;
}

Statement FunctionGenerator::recursive_call() {
  const Expression depth = value_of(*family_.depth);
  Expression goes_on = compare(Relation::greater, depth, number(0));
  if (dice_.chance(30)) {
    goes_on = both(goes_on, ExpressionGenerator(draft_, family_.needs.converged).condition(0));
  }
  return branch(goes_on, any_call(draft_, family_, binary(Operator::subtract, depth, number(1))),
                sequence({}));
}

Statement FunctionGenerator::body() {
  const Scope outer = scope_;
  std::vector<Statement> lines = prologue_;
  if (dice_.chance(35)) {
    // A pointer to this array may be passed to a later call, also to a recursive one.
    const View model = dice_.pick(scope_.private_arrays);
    const View local = draft_.new_pointer("local", model.element, Space::thread,
                                          std::clamp(model.length, 2U, 6U), Form::array);
    lines.push_back(declare_local(local));
    lines.push_back(fill_array(draft_, local, number(0), number(1)));
    scope_.private_arrays.push_back(local);
  }
  const Statement leave = return_statement();
  Context context = family_.needs;
  context.leave = &leave;
  const unsigned cost_before = statements_.cost();
  const unsigned recursive_calls = !traits_.is_recursive ? 0 : recurs_twice_ ? 2 : 1;
  const unsigned most = family_.bodies.size() > 1 || traits_.is_recursive ? 2 : 5;
  lines.push_back(
      statements_.run(context, traits_.is_large ? dice_.between(25, 50) : dice_.between(1, most)));
  for (unsigned left = recursive_calls; left > 0; --left) {
    lines.push_back(statements_.numbered([this] { return recursive_call(); }));
    lines.push_back(statements_.run(context, dice_.below(2)));
  }
  lines.push_back(leave);
  family_.cost = std::max(family_.cost, statements_.cost() - cost_before);
  scope_ = outer;
  return function_body(sequence(std::move(lines)));
}

}  // namespace ingot::test::random
